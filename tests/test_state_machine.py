"""Random calls against a plain dict, with the same answers on every backend.

Two handles on the store take turns, so a stale cache in either one shows. The folder `m` is a mount
of a second tenant.
"""

import itertools
import random
from contextlib import ExitStack

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import scopefs
from scopefs.backends.memory import MemoryBackend
from tests.agent import Agent

QUOTA_BYTES, QUOTA_FILES, MAX_FILE_BYTES = 40, 4, 24
NAMES = ["a", "b", "d", "d/a", "d/e/a", "a/x", "d-é", "m/a", "m/b"]
PATHS = st.sampled_from(NAMES)
WORDS = st.sampled_from(["ox", "elk", "élan"])
TEXTS = st.lists(st.tuples(WORDS, st.sampled_from(" \n")).map("".join), max_size=5).map("".join)
PICKS = st.integers(0, 100)
TARGETS = PICKS | PATHS
"""A number picks a file that exists."""
TENANTS = itertools.count()


class Refused(Exception):
    """The call must fail, with one of these codes."""


def is_mounted(path):
    return path.startswith("m/")


def inside(files, folder):
    return sorted(path for path in files if path.startswith(f"{folder}/"))


def clashes(files, path):
    return bool(inside(files, path)) or any(path.startswith(f"{other}/") for other in files)


def differing(one, other):
    return sorted(path for path in one | other if one.get(path) != other.get(path))


def usage(files, mounted):
    own = [text for path, text in files.items() if is_mounted(path) == mounted]
    return sum(len(text.encode()) for text in own), len(own)


class Files(RuleBasedStateMachine):
    def __init__(self, stores, full):
        super().__init__()
        self.stores, self.full = stores, full
        self.tenants = [f"tenant{next(TENANTS)}" for _ in range(2)]
        self.turns = itertools.count()
        self.handles = random.Random(0)
        self.files, self.marks, self.past = {}, [], []

    def scope(self):
        store = self.handles.choice(self.stores)
        own, other = (store.scope(name, max_file_bytes=MAX_FILE_BYTES) for name in self.tenants)
        return own.mount("m", other)

    def over_quota(self, files):
        amounts = (usage(files, mounted) for mounted in (False, True))
        return self.full and any(size > QUOTA_BYTES or n > QUOTA_FILES for size, n in amounts)

    def path_for(self, target):
        paths = sorted(self.files) or NAMES
        return paths[target % len(paths)] if isinstance(target, int) else target

    def existing(self, path):
        if path not in self.files:
            raise Refused("path_conflict" if inside(self.files, path) else "not_found")
        return self.files[path]

    def with_file(self, path, text):
        files = self.files | {path: text}
        faults = {
            "path_conflict": clashes(self.files, path),
            "too_large": len(text.encode()) > MAX_FILE_BYTES,
            "quota_exceeded": self.over_quota(files),
        }
        if any(faults.values()):
            raise Refused(*(code for code, applies in faults.items() if applies))
        return files

    def named_by(self, arguments, after):
        source, destination = arguments.get("source"), arguments.get("destination")
        moved = self.files.keys() - after.keys() if source else ()
        return [destination + path[len(source) :] for path in moved]

    def change(self, expected, tool, **arguments):
        turn = f"turn{next(self.turns)}"
        result = Agent(self.scope(), turn=turn).call(tool, **arguments)
        try:
            after = expected()
        except Refused as refused:
            assert result.error and result.error.code in refused.args, result.text
            return
        assert not result.is_error, result.text
        if after != self.files:
            # A move onto equal bytes touches a file in which the dict shows no change.
            self.past.append((turn, self.files, after, self.named_by(arguments, after)))
        self.files = after

    @initialize()
    def start(self):
        """Even the few short runs that a slow backend gets then have something to take back."""
        self.write("d/a", "ox elk\nélan ox\n", append=False)
        if self.full:
            self.checkpoint()
        for path in ("a", "m/a", "m/b"):
            self.write(path, "elk élan\n", append=False)
        self.edit("d/a", "elk", "yak", every=False)
        self.move("a", "b", overwrite=False)
        self.delete("m/b", recursive=False)

    @rule(path=PATHS, text=TEXTS, append=st.booleans())
    def write(self, path, text, append):
        whole = self.files.get(path, "") * append + text
        self.change(
            lambda: self.with_file(path, whole),
            "write_file",
            path=path,
            content=text,
            append=append,
        )

    @rule(path=TARGETS, old=WORDS, new=st.sampled_from(["", "yak", "ox\nox"]), every=st.booleans())
    def edit(self, path, old, new, every):
        path = self.path_for(path)

        def expected():
            count = self.existing(path).count(old)
            if count == 0 or (count > 1 and not every):
                raise Refused("ambiguous_match" if count else "no_match")
            return self.with_file(path, self.files[path].replace(old, new))

        arguments = {"old_string": old, "new_string": new, "replace_all": every}
        self.change(expected, "edit_file", path=path, **arguments)

    @rule(path=TARGETS, recursive=st.booleans())
    def delete(self, path, recursive):
        path = self.path_for(path)

        def expected():
            gone = inside(self.files, path) if recursive else []
            if not gone:
                self.existing(path)
            return {other: text for other, text in self.files.items() if other not in [path, *gone]}

        self.change(expected, "delete_file", path=path, recursive=recursive)

    @rule(source=TARGETS, destination=PATHS, overwrite=st.booleans())
    def move(self, source, destination, overwrite):
        source = self.path_for(source)

        def expected():
            moving = [source] if source in self.files else inside(self.files, source)
            new = {destination + path[len(source) :]: self.files[path] for path in moving}
            faults = {
                "invalid_arguments": f"{destination}/".startswith(f"{source}/"),
                "not_found": not moving,
                "not_allowed": is_mounted(source) != is_mounted(destination),
                "already_exists": not overwrite and new.keys() & self.files.keys(),
                "path_conflict": any(clashes(self.files, path) or path in moving for path in new),
            }
            if any(faults.values()):
                raise Refused(*(code for code, applies in faults.items() if applies))
            return {path: text for path, text in self.files.items() if path not in moving} | new

        arguments = {"source": source, "destination": destination, "overwrite": overwrite}
        self.change(expected, "move_file", **arguments)

    @rule(path=PATHS)
    def read(self, path):
        result = Agent(self.scope()).call("read_file", path=path)
        try:
            lines = enumerate(self.existing(path).splitlines(), 1)
        except Refused as refused:
            assert result.error.code in refused.args
        else:
            assert result.content["content"] == "\n".join(f"{n}\t{line}" for n, line in lines)

    @rule(word=WORDS)
    def find(self, word):
        agent, ordered = Agent(self.scope()), sorted(self.files.items())
        assert agent.ok("grep", pattern=word).content["matches"] == [
            f"{path}:{number}:{line}"
            for path, text in ordered
            for number, line in enumerate(text.splitlines(), 1)
            if word in line
        ]
        found = agent.ok("search", query=word).content["paths"]
        assert sorted(found) == [path for path, text in ordered if word in text]
        globbed = agent.ok("glob", pattern="**/a").content["paths"]
        assert globbed == [path for path, _ in ordered if f"/{path}".endswith("/a")]

    @precondition(lambda self: self.full)
    @rule()
    def checkpoint(self):
        self.marks.append((self.scope().checkpoint(), self.files))

    @precondition(lambda self: self.marks)
    @rule(pick=PICKS)
    def restore(self, pick):
        mark, then = self.marks[pick % len(self.marks)]
        assert [found.path for found in self.scope().diff(mark)] == differing(then, self.files)
        self.scope().restore(mark)
        self.files = then

    @precondition(lambda self: self.full and self.past)
    @rule(pick=PICKS)
    def undo(self, pick):
        turn, before, after, also_touched = self.past[-1 - pick % len(self.past)]
        touched = [*differing(before, after), *also_touched]
        undone = self.files | {path: before.get(path) for path in touched}
        undone = {path: text for path, text in undone.items() if text is not None}
        states = ((self.files.get(path), before.get(path), after.get(path)) for path in touched)
        if (
            any(now not in known for now, *known in states)
            or any(clashes(undone, path) for path in undone)
            or self.over_quota(undone)
        ):
            with pytest.raises((scopefs.Conflict, scopefs.PathConflict, scopefs.QuotaExceeded)):
                self.scope().undo(turn)
            return
        self.scope().undo(turn)
        self.files = undone

    @invariant()
    def the_store_holds_exactly_the_dict(self):
        scope = self.scope()
        stored = [(file.path, scope.read(file.path).decode()) for file in scope.list()]
        assert stored == sorted(self.files.items())

    def teardown(self):
        if self.marks and self.past:  # So that no run misses these two by chance.
            for go_back in (self.undo, self.restore):
                go_back(pick=0)
                self.the_store_holds_exactly_the_dict()
        for tenant, mounted in zip(self.tenants, (False, True), strict=True):
            counted = self.stores[0].usage(tenant)
            assert (counted.bytes, counted.files) == usage(self.files, mounted)


@pytest.mark.parametrize("full", [False, True], ids=["plain", "with history and quotas"])
def test_random_calls_give_the_answers_of_a_dict(any_location, full):
    options = {"history": True, "quota_bytes": QUOTA_BYTES, "quota_files": QUOTA_FILES}
    location = MemoryBackend() if any_location == "memory://" else any_location
    examples = {"memory": 100, "s3": 4}.get(any_location.partition(":")[0], 20)
    with ExitStack() as stack:
        opened = (scopefs.open_store(location, **options if full else {}) for _ in range(2))
        stores = list(map(stack.enter_context, opened))
        run_state_machine_as_test(
            lambda: Files(stores, full),
            settings=settings(max_examples=examples, stateful_step_count=40),
        )
