"""Processes that race lose nothing that they were told was done."""

import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

import scopefs
from tests.durability.processes import race

WRITERS = 8
ROUNDS = 25

# MinIO ignores conditions on deletions and on deleted keys.
where_every_condition_holds = pytest.mark.parametrize(
    "kind", ["directory", "sqlite", "postgresql", "seaweedfs"]
)


def outcome(tools, tool, **arguments):
    result = tools.dispatch(tool, arguments)
    return result.error.code if result.is_error else "done"


def edit(tools, path, line):
    return outcome(tools, "edit_file", path=path, old_string="END", new_string=f"{line}\nEND")


def append(tools, path, line):
    return outcome(tools, "write_file", path=path, content=f"{line}\n", append=True)


def contents(files):
    return {file.path: files.read(file.path).decode() for file in files.list()}


def assert_each_line_once_and_in_order(files):
    lines = [line for line in contents(files)["log.md"].split() if line != "END"]
    by_writer = sorted(lines, key=lambda line: line[0])
    assert by_writer == [f"{writer}-{turn}" for writer in range(WRITERS) for turn in range(ROUNDS)]


@pytest.mark.parametrize("change", [edit, append])
def test_processes_that_change_one_file_all_succeed_and_lose_nothing(files, tools, change):
    def work(writer, barrier):
        barrier.wait()
        return {change(tools, "log.md", f"{writer}-{turn}") for turn in range(ROUNDS)}

    if change is edit:  # Appends race to create the file as well.
        files.write("log.md", "END")
    assert race(WRITERS, work) == [{"done"}] * WRITERS
    assert_each_line_once_and_in_order(files)


@pytest.mark.parametrize("kind", ["directory", "sqlite", "postgresql"])
def test_threads_that_edit_one_file_all_succeed_and_lose_nothing(files, tools):
    def work(writer):
        return {edit(tools, "log.md", f"{writer}-{turn}") for turn in range(ROUNDS)}

    files.write("log.md", "END")
    with ThreadPoolExecutor(WRITERS) as pool:
        assert list(pool.map(work, range(WRITERS))) == [{"done"}] * WRITERS
    assert_each_line_once_and_in_order(files)


@pytest.mark.parametrize("kind", ["directory", "sqlite", "postgresql"])
def test_processes_can_open_a_new_store_together(location):
    def work(writer, barrier):
        barrier.wait()
        with scopefs.open_store(location) as store:
            store.scope("acme").write(f"new/folder/{writer}.md", "x")

    race(WRITERS, work)
    with scopefs.open_store(location) as store:
        assert len(store.scope("acme").list()) == WRITERS


@pytest.fixture
def rounds(kind):
    """S3 is slower, and racing writers wait for SeaweedFS in steps of a second."""
    return range({"seaweedfs": 3, "minio": 8, "moto": 8}.get(kind, ROUNDS))


def in_step(rounds, *actions):
    """Run `action(round)` in a process each, starting every round together. Gives the rounds."""

    def work(number, barrier):
        results, random = [], Random(number)
        for turn in rounds:
            barrier.wait()
            time.sleep(random.uniform(0, 0.002))
            results.append(actions[number](turn))
        return results

    return list(zip(*race(len(actions), work), strict=True))


def editor(tools):
    return lambda turn: [edit(tools, f"old/{turn}", line) for line in "abc"]


@where_every_condition_holds
def test_an_edit_that_races_a_move_goes_along_or_is_refused(files, tools, rounds):
    def move(turn):
        return outcome(tools, "move_file", source=f"old/{turn}", destination=f"new/{turn}")

    files.write_many({f"old/{turn}": "END" for turn in rounds})
    expected = {}
    for turn, (edits, moved) in enumerate(in_step(rounds, editor(tools), move)):
        done = edits.count("done")
        assert (moved, edits[done:]) == ("done", ["not_found"] * (3 - done))
        expected[f"new/{turn}"] = "\n".join([*"abc"[:done], "END"])
    assert contents(files) == expected


@where_every_condition_holds
def test_an_edit_that_races_a_delete_never_brings_the_file_back(files, tools, rounds):
    def delete(turn):
        return outcome(tools, "delete_file", path=f"old/{turn}")

    files.write_many({f"old/{turn}": "END" for turn in rounds})
    for edits, deleted in in_step(rounds, editor(tools), delete):
        assert deleted == "done" and set(edits) <= {"done", "not_found"}
    assert contents(files) == {}


@pytest.mark.parametrize("kind", ["directory", "sqlite", "postgresql", "minio", "seaweedfs"])
def test_of_racing_moves_onto_one_name_one_wins(files, tools, rounds):
    def mover(name):
        return lambda turn: outcome(
            tools, "move_file", source=f"{name}/{turn}", destination=f"prize/{turn}"
        )

    expected = {f"{name}/{turn}": name for name in "abc" for turn in rounds}
    files.write_many(expected)
    for turn, outcomes in enumerate(in_step(rounds, *map(mover, "abc"))):
        assert sorted(outcomes) == ["already_exists", "already_exists", "done"]
        expected[f"prize/{turn}"] = expected.pop(f"{'abc'[outcomes.index('done')]}/{turn}")
    assert contents(files) == expected


def test_of_racing_moves_of_one_file_one_wins(files, tools, rounds):
    def mover(name):
        return lambda turn: outcome(
            tools, "move_file", source=f"old/{turn}", destination=f"{name}/{turn}"
        )

    files.write_many({f"old/{turn}": "x" for turn in rounds})
    results = in_step(rounds, *map(mover, "ab"))
    assert all(sorted(outcomes) == ["done", "not_found"] for outcomes in results)
    winners = ["ab"[outcomes.index("done")] for outcomes in results]
    assert contents(files) == {f"{name}/{turn}": "x" for turn, name in enumerate(winners)}


def test_moves_that_overwrite_each_other_leave_one_file(files, tools, rounds):
    def mover(source, destination):
        return lambda turn: outcome(
            tools,
            "move_file",
            source=f"{turn}{source}",
            destination=f"{turn}{destination}",
            overwrite=True,
        )

    # On S3 equal bytes have one version, so every other round hides the rival from a condition.
    files.write_many({f"{turn}{name}": name * (turn % 2) for turn in rounds for name in "ab"})
    assert set(in_step(rounds, mover("a", "b"), mover("b", "a"))) == {("done", "done")}
    left = contents(files)
    assert sorted(int(path[:-1]) for path in left) == list(rounds)
    assert all(text == path[-1] * (int(path[:-1]) % 2) for path, text in left.items())


# S3 has no condition that spans two keys, so there both can win, and neither may be lost. MinIO
# and SeaweedFS cannot hold such a pair, where AWS and moto can.
@pytest.mark.parametrize("kind", ["directory", "sqlite", "postgresql", "moto"])
def test_of_a_file_and_a_folder_that_race_for_a_name_one_wins(files, tools, kind, rounds):
    def creator(rest):
        return lambda turn: outcome(tools, "write_file", path=f"{turn}{rest}", content="x")

    expected, rests = {}, ("", "/b")
    for turn, outcomes in enumerate(in_step(rounds, *map(creator, rests))):
        assert set(outcomes) == {"done", "path_conflict"} or (
            kind == "moto" and set(outcomes) == {"done"}
        )
        for rest, result in zip(rests, outcomes, strict=True):
            if result == "done":
                expected[f"{turn}{rest}"] = "x"
    assert contents(files) == expected


@pytest.mark.parametrize("kind", ["directory", "sqlite", "postgresql"])
def test_a_folder_that_others_keep_emptying_can_be_written_to(files):
    def work(writer, barrier):
        barrier.wait()
        for _ in range(ROUNDS * 2):
            files.write(f"a/b/{writer}", "x")
            files.move(f"a/b/{writer}", f"a/c/{writer}")
            files.delete(f"a/c/{writer}")

    race(4, work)
    assert contents(files) == {}
