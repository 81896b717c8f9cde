"""How time and memory grow with files, sizes and tenants. The peer is scopefs on a smaller job."""

import json
import subprocess
import sys
import tracemalloc

import pytest

import scopefs
from benchmarks.downloads import LINUX_DOCS, ROOT, prose
from benchmarks.locations import fill
from benchmarks.ours import Scopefs
from benchmarks.report import megabytes

JOBS = {"the files": [(500, 1000), (5000, 1000)], "the file size": [(5, 10**5), (5, 10**6)]}
"""The count and size of the files in the small job, and in the large one."""
SEARCHES = 20
FLAT = 1.5
"""A ratio under this is noise or an index's depth, and not growth."""
TENANTS = 10_000
CACHE_BYTES = 32 << 20
"""Below the default, so that the tenants' files overflow it."""
FIXED_BYTES = 150_000_000


def made_files(count, size, first=0):
    def text(number):
        start = number * size % (len(prose(LINUX_DOCS)) - size)
        return f"Needle, state 0.\n{prose(LINUX_DOCS)[start : start + size]}"

    return {f"{number // 100}/{number}.md": text(first + number) for number in range(count)}


def use_cold(location, count):
    """Open a store, and call each tool that reads, and one that edits."""
    with scopefs.open_store(location) as store:
        ours = Scopefs(store.scope("acme"))
        assert len(ours.follow("list_files", "files")) == len(ours.glob("*.md")) == count
        assert len(ours.grep("^Needle, state")) == count
        # A search that runs out of time says so, and the next one carries on with the index.
        assert any(not ours.call("search", query="needle")["truncated"] for _ in range(SEARCHES))
        ours.edit("0/0.md", "Needle, state ", "Needle, state 1")
        ours.read("0/0.md", 200)


def peak_bytes(work, *arguments):
    tracemalloc.start()
    try:
        work(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("grown", JOBS)
@pytest.mark.parametrize("backend", ["directory", "sqlite"])
def test_ten_times(backend, grown, locations, race, goals):
    def prepare(count, size):
        location = locations.new(backend)
        with scopefs.open_store(location) as store:
            fill(store, location, "acme", made_files(count, size))
        return location, count

    small, large = (prepare(*job) for job in JOBS[grown])
    use_cold(*small)
    times = race(range(3), lambda _: use_cold(*large), lambda _: use_cold(*small))
    goals.within(f"10x {grown}, {backend}: time, cold", *times.medians, "at 1x", at_most=12)
    peaks = (peak_bytes(use_cold, *job) for job in (large, small))
    work = f"10x {grown}, {backend}: peak Python memory"
    goals.within(work, *peaks, "at 1x", at_most=12, unit=megabytes)


@pytest.mark.parametrize("backend", ["memory", "directory", "sqlite", "postgresql"])
def test_single_file_calls(backend, locations, race, goals):
    def prepare(files, tenants):
        location = locations.new(backend)
        store = locations.enter_context(scopefs.open_store(location))
        fill(store, location, "acme", made_files(files, 200))
        for tenant in range(tenants - 1):
            fill(store, location, tenant, made_files(1, 200))
        ours = Scopefs(store.scope("acme"))
        ours.grep("Needle")  # Keeping a warm cache current is part of a change's cost.
        return lambda number: single_file_calls(ours, f"0/new-{number}.md")

    times = race(range(50), prepare(10_000, 1000), prepare(100, 1))
    work = f"write, edit, read, move and delete among 10,000 files and 1,000 tenants, {backend}"
    goals.within(work, *times.medians, "among 100 files", at_most=FLAT)


def single_file_calls(ours, path):
    ours.write(path, "A draft.\n")
    ours.edit(path, "draft", "note")
    text = ours.read(path, 200)
    ours.call("move_file", source=path, destination=f"{path}.old")
    ours.call("delete_file", path=f"{path}.old")
    return text


@pytest.mark.parametrize("backend", ["directory", "sqlite"])
def test_tenants_in_turn(backend, locations, goals):
    location = locations.new(backend)
    with scopefs.open_store(location) as store:
        for tenant in range(TENANTS):
            fill(store, location, tenant, made_files(2, 2500, first=2 * tenant))
    command = [sys.executable, "-m", "benchmarks.tenants_in_turn", location, str(CACHE_BYTES)]
    samples = json.loads(subprocess.check_output([*command, str(TENANTS)], cwd=ROOT))
    work, limit = f"{TENANTS:,} tenants, {backend}", CACHE_BYTES + FIXED_BYTES
    peak = max(sample["memory"] for sample in samples)
    goal = f"at most {megabytes(limit)}"
    goals.add(f"{work}: resident memory", megabytes(peak), goal=goal, met=peak <= limit)
    for name in ("threads", "descriptors"):
        counts = [sample[name] for sample in samples]
        early, late = max(counts[: len(counts) // 5]), max(counts)
        goals.add(f"{work}: {name}", late, f"{early} in the first fifth", "", "flat", late <= early)
