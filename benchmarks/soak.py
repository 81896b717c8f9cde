"""Runs many tenants from several processes, kills workers, crashes the server once, then audits.

It exits with 1 after a lost or doubled write, a foreign marker, a crash, or a growing footprint.
"""

import argparse
import math
import signal
import statistics
import subprocess
import sys
import time
from collections import Counter

import scopefs
from benchmarks.downloads import ROOT
from benchmarks.footprint import footprint
from benchmarks.locations import Locations
from benchmarks.report import duration, machine, megabytes, table
from benchmarks.soak_audit import Ledgers
from benchmarks.soak_worker import ANCHOR, CACHE_BYTES, SHARED_FILES, marker, shared_path

TENANTS = {"postgresql": 1000, "s3": 50}
PERIODS = 10
"""Between two periods, one worker is measured and another is killed."""
MEMORY_BYTES = CACHE_BYTES + 150_000_000
SLACK = {"threads": 4, "descriptors": 32}
"""How far a count may rise in the second half: pools fill on demand, up to their size."""
EXIT_SECONDS = 60
SHOWN_VIOLATIONS = 20


def parse_options():
    parser = argparse.ArgumentParser(prog="benchmark.py soak", description=__doc__)
    parser.add_argument("backend", nargs="?", choices=TENANTS, default="postgresql")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--processes", type=int, default=4)
    parser.add_argument("--tenants", type=int, help=f"by default, {TENANTS}")
    options = parser.parse_args()
    options.tenants = options.tenants or TENANTS[options.backend]
    if options.processes < 2 or options.tenants < 2 or options.seconds <= 0:
        parser.error("It takes some time, and at least two processes and two tenants.")
    return options


def seed(location, tenants):
    with scopefs.open_store(location) as store:
        for tenant in range(tenants):
            paths = [shared_path(tenant, number) for number in range(SHARED_FILES)]
            text = f"# The log of {marker(tenant)}\n{ANCHOR}\n"
            store.scope(tenant).write_many(dict.fromkeys(paths, text))


class Run:
    """The workers and what is done to them. The first is never killed, so that leaks add up."""

    def __init__(self, options, location, ledger_folder):
        self._options, self._location, self._folder = options, location, ledger_folder
        self._started_at = time.time()
        self._workers = []
        self.restarted_at = math.inf
        self.samples, self.violations, self.kills = {}, [], 0

    def perform(self, server):
        try:
            for _ in range(self._options.processes):
                self._start_worker()
            for period in range(1, PERIODS):
                due = self._started_at + self._options.seconds * period / PERIODS
                time.sleep(max(0, due - time.time()))
                if self._workers[0].poll() is not None:
                    break
                self.samples[time.time() - self._started_at] = footprint(self._workers[0].pid)
                self._replace_a_worker()
                if period == PERIODS // 2:
                    self._crash(server)
            self._await_workers()
        finally:
            for worker in self._workers:
                worker.kill()
                worker.wait()

    def _start_worker(self):
        ledger = self._folder / str(self.kills + len(self._workers))
        stop_at = self._started_at + self._options.seconds
        arguments = map(str, (self._location, self._options.tenants, ledger, stop_at))
        command = [sys.executable, "-m", "benchmarks.soak_worker", *arguments]
        self._workers.append(subprocess.Popen(command, cwd=ROOT))

    def _replace_a_worker(self):
        oldest = self._workers.pop(1)
        oldest.kill()
        self._expect_exit(oldest, 0, -signal.SIGKILL)
        self.kills += 1
        self._start_worker()

    def _crash(self, server):
        """MinIO is always stopped by a kill."""
        server.restart(*(["immediate"] if self._options.backend == "postgresql" else []))
        self.restarted_at = time.time()

    def _await_workers(self):
        for worker in self._workers:
            self._expect_exit(worker, 0)
        self.seconds = time.time() - self._started_at

    def _expect_exit(self, worker, *codes):
        if worker.wait(self._options.seconds / PERIODS + EXIT_SECONDS) not in codes:
            self.violations.append(f"crash: a worker exited with {worker.returncode}")


def growth(samples):
    if (peak := max((sample["memory"] for sample in samples), default=0)) > MEMORY_BYTES:
        yield f"growth: {megabytes(peak)} of memory, over {megabytes(MEMORY_BYTES)}"
    for name, slack in SLACK.items():
        counts = [sample[name] for sample in samples]
        if counts and max(counts) > max(counts[: PERIODS // 2]) + slack:
            yield f"growth: {name} went {counts}"


def audit(run, ledgers, location, tenants):
    yield from run.violations + ledgers.noted_violations
    yield from growth(list(run.samples.values()))
    late = [call for call in ledgers.calls if call["at"] > run.restarted_at]
    if not any(call["tool"] == "edit_file" and not call["code"] for call in late):
        yield "no recovery: no edit landed after the restart"
    with scopefs.open_store(location) as store:
        for tenant in range(tenants):
            yield from ledgers.violations_in(store.scope(tenant))


def report(options, run, ledgers):
    seconds = [call["seconds"] for call in ledgers.calls]
    percentiles = statistics.quantiles(seconds, n=100)
    errors = Counter(call["code"] for call in ledgers.calls if call["code"])
    figures = {
        "tenants, processes": f"{options.tenants:,}, {options.processes}",
        "time": duration(run.seconds),
        "workers killed": run.kills,
        "calls": f"{len(seconds):,}",
        "successful calls a second": f"{(len(seconds) - errors.total()) / run.seconds:,.0f}",
        "median": duration(percentiles[49]),
        "99th percentile": duration(percentiles[98]),
        "slowest": duration(max(seconds)),
        "acknowledged changes": f"{ledgers.acknowledged:,}",
        "errors": ", ".join(f"{count:,} `{code}`" for code, count in errors.items()) or "none",
    }
    footprints = [
        (f"{at:.0f} s", megabytes(held["memory"]), held["threads"], held["descriptors"])
        for at, held in run.samples.items()
    ]
    print(table(["soak", options.backend], figures.items()), end="\n\n")
    print(table(["the first worker at", "memory", "threads", "descriptors"], footprints))
    print(f"\n{machine()}.\n")


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it cleans up then too.
    with Locations() as locations:
        location, folder = locations.new(options.backend), locations.new_folder()
        seed(location, options.tenants)
        run = Run(options, location, folder)
        run.perform(getattr(locations, options.backend))
        ledgers = Ledgers(folder)
        violations = list(audit(run, ledgers, location, options.tenants))
    report(options, run, ledgers)
    kinds = Counter(violation.partition(":")[0] for violation in violations)
    print(*violations[:SHOWN_VIOLATIONS], f"Violations: {dict(kinds) or 'none'}.", sep="\n")
    return bool(violations)


if __name__ == "__main__":
    sys.exit(main())
