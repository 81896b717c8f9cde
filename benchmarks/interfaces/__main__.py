"""Prints two tables: each interface on each backend, and each tool on each shape of files.

A round calls each of the ten tools once, and takes one page of a long answer.
"""

import statistics
import time

import scopefs
from benchmarks.interfaces.adapters import ADAPTERS
from benchmarks.interfaces.shapes import AWKWARD, TUTORIAL
from benchmarks.interfaces.ways import IN_ANOTHER_PROCESS, IN_THIS_PROCESS, command_line, dispatch
from benchmarks.locations import BACKENDS, Locations, fill
from benchmarks.report import duration, machine, table


def calls(files, word):
    """They work on a copy of the file in the middle, and leave the store as it was."""
    sample = sorted(files)[len(files) // 2]
    path, moved = f"{sample}.{word}", f"{sample}.moved"
    first, second, third = (f"<draft {number}>" for number in range(3))
    return {
        "write_file": {"path": path, "content": first + files[sample]},
        "read_file": {"path": path},
        "edit_file": {"path": path, "old_string": first, "new_string": second},
        "multi_edit": {"path": path, "edits": [{"old_string": second, "new_string": third}]},
        "list_files": {},
        "glob": {"pattern": f"**/*.{word}"},
        "grep": {"pattern": word},
        "search": {"query": word},
        "move_file": {"source": path, "destination": moved},
        "delete_file": {"path": moved},
    }


def time_round(call, files, word):
    """Seconds by tool. The answers are checked, since not every interface raises an error."""
    seconds, answers = {}, {}
    for name, arguments in calls(files, word).items():
        started = time.perf_counter()
        answers[name] = call(name, arguments)
        seconds[name] = time.perf_counter() - started
    assert "<draft 0>" in str(answers["read_file"]), answers["read_file"]
    assert f".{word}" in str(answers["glob"]), answers["glob"]
    assert word in str(answers["grep"]), answers["grep"]
    return seconds


def time_interface(way, scope, location, files):
    # Every call of the command line is a cold start, so one round says all.
    words = TUTORIAL.words[:1] if way is command_line else TUTORIAL.words
    with way(scope, location) as call:
        rounds = [time_round(call, files, word) for word in words]
    assert [file.path for file in scope.list()] == sorted(files)
    return duration(statistics.median(statistics.mean(each.values()) for each in rounds))


def by_interface(locations):
    ways, files = IN_THIS_PROCESS | ADAPTERS | IN_ANOTHER_PROCESS, TUTORIAL.make()
    rows = {name: [name] for name in ways}
    for backend in BACKENDS:
        for name, way in ways.items():
            if backend == "memory" and name in IN_ANOTHER_PROCESS:
                rows[name].append("")
                continue
            location = locations.new(backend)
            with scopefs.open_store(location) as store:
                fill(store, location, "acme", files)
                rows[name].append(time_interface(way, store.scope("acme"), location, files))
    return table(["mean of the ten tools", *BACKENDS], rows.values())


def time_shape(shape, location):
    files = shape.make()
    with scopefs.open_store(location) as store:
        fill(store, location, "acme", files)
        with dispatch(store.scope("acme"), location) as call:
            first, *later = (time_round(call, files, word) for word in shape.words)
    warm = {name: statistics.median(each[name] for each in later) for name in first}
    cold = {f"first {name}": first[name] for name in ("list_files", "grep", "search")}
    return {name: duration(seconds) for name, seconds in (warm | cold).items()}


def by_shape(locations):
    cases = [("the Python tutorial", TUTORIAL, backend) for backend in BACKENDS]
    cases += [(*named, backend) for named in AWKWARD.items() for backend in ("directory", "sqlite")]
    rows = {
        f"{name}, {backend}": time_shape(shape, locations.new(backend))
        for name, shape, backend in cases
    }
    heading = ["through `dispatch`", *next(iter(rows.values()))]
    return table(heading, [[name, *cells.values()] for name, cells in rows.items()])


if __name__ == "__main__":
    with Locations() as opened:
        for make_table in (by_interface, by_shape):
            print(make_table(opened), end="\n\n", flush=True)
    print(f"{machine()}.")
