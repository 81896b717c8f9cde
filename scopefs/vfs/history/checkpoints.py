"""Checkpoints: a place in the journal, and a listing of the files' versions at that time.

The journal knows every change that came through this library. The listing reveals those that did
not, so that a restore never passes off another program's bytes as the checkpoint's.
"""

import re
from collections.abc import Callable, Iterator

from scopefs.vfs.catalog import ignore_files
from scopefs.vfs.errors import InvalidArguments, NotFound, TooLarge
from scopefs.vfs.gitignore import GITIGNORE
from scopefs.vfs.history.differences import Difference, Reversion
from scopefs.vfs.history.entries import Entry, State, digest_of, look_at, same_bytes, state_now
from scopefs.vfs.history.journal import LISTING, Item, tag_of
from scopefs.vfs.history.listings import Listed, Listing, load_listing
from scopefs.vfs.history.obstacles import outstanding
from scopefs.vfs.history.past import Past, remembering_mounts
from scopefs.vfs.history.reverting import require_writable, revert
from scopefs.vfs.mounts import Mount
from scopefs.vfs.paths import name_of
from scopefs.vfs.records import afterwards
from scopefs.vfs.tree import Tree
from scopefs.vfs.volume import Expect, FileInfo, Put
from scopefs.vfs.window import Window

_PART = r"[0-9a-f]{12}-[0-9]{1,18}"
_MARK = re.compile(rf"{_PART}(\.{_PART})*")


def checkpoint(tree: Tree) -> str:
    by_drive: dict[object, list[Mount]] = {}
    for mount in remembering_mounts(tree):
        by_drive.setdefault(mount.drive.identity, []).append(mount)
    return ".".join(map(_save_listing, by_drive.values()))


def diff(tree: Tree, mark: str) -> list[Difference]:
    return list(map(Difference.of, outstanding(_reversions(tree, mark))))


def restore(tree: Tree, mark: str, *, partial: bool) -> list[Difference]:
    require_writable(tree)
    return revert(_reversions(tree, mark), partial=partial)


def _save_listing(mounts: list[Mount]) -> str:
    journal = mounts[0].drive.journal()
    files = {key: file for mount in mounts for key, file in _listed(mount).items()}
    data = Listing.of(mounts[0].drive, files, list(map(_outlook_of, mounts))).encoded()
    if len(data) > journal.most_bytes:
        raise TooLarge("The list of these files is larger than history_bytes. Raise that setting.")
    head = journal.head()
    item = Item(head.next_number - 1, head.next_offset - len(data), digest_of(data), "", LISTING)
    # While nothing changes the last checkpoint serves again, so that idle ones push nothing out.
    if item.number < head.oldest_number or not journal.books.stat(item.path):
        head, [(number, offset)] = journal.reserve([len(data)])
        item = item._replace(number=number, offset=offset)
        journal.store([Put(item.path, data, None, Expect.ANYTHING)])
        with afterwards():
            journal.sweep(head)
    return f"{head.identity}-{item.number}"


def _listed(mount: Mount) -> dict[str, FileInfo]:
    """The visible files by key. A link is shown as the file that it leads to, and adds nothing."""
    return {file.path: file for file in mount.part().view.files.values()}


def _outlook_of(mount: Mount) -> str:
    """Under another policy or other .gitignore files, a file can appear without being new."""
    window, drive = mount.window, mount.drive
    facts: list[object] = [window.root, window.layers, window.covered, drive.state.pruning]
    if mount.limits.respect_gitignore:
        stored = drive.catalog.view(Window(), "", respect_gitignore=False).files
        facts.append(sorted((k, f.version) for k, f in stored.items() if name_of(k) == GITIGNORE))
    return tag_of(repr(facts))


def _reversions(tree: Tree, mark: str) -> list[Reversion]:
    if not isinstance(mark, str) or not _MARK.fullmatch(mark):
        raise InvalidArguments("That is not a checkpoint. Give the text that checkpoint() gave.")
    numbers = {part[:12]: int(part[13:]) for part in mark.split(".")}
    reversions: list[Reversion] = []
    for mount in remembering_mounts(tree):
        present = _listed(mount)  # First, so that the journal has every change that this shows.
        past = Past(mount.drive)
        if past.head.identity in numbers:
            reversions += _since(mount, past, numbers[past.head.identity], present)
        elif not mount.limits.read_only or mount is tree.mounts[-1]:
            raise NotFound(f"That checkpoint is not one of {mount.window.at or 'these files'}.")
    return reversions


def _since(
    mount: Mount, past: Past, number: int, present: dict[str, FileInfo]
) -> Iterator[Reversion]:
    then, outlooks = load_listing(past, number)
    is_listable = _listable_in(mount)
    is_complete = _outlook_of(mount) in outlooks
    keys = {entry.key for entry in past.entries(lambda item: item.number > number)}
    for key, listed in then.items():
        if present[key].version != listed.version if key in present else is_listable(key):
            keys.add(key)
    if is_complete:
        keys |= present.keys() - then.keys()
    files = mount.drive.volume
    for key, entries in past.changes_to(set(filter(mount.window.shows_file, keys))).items():
        since = [entry for entry in entries if entry.number > number]
        likeliest_first = [*since, *reversed(entries)]
        file = look_at(files, key)
        if key in then:
            wanted: State | None = _state_at(then[key], likeliest_first)
            if file and file.version == then[key].version and not since:
                continue
        elif is_complete and is_listable(key) and not (since and _was_link(since[0])):
            wanted = None
        elif since:
            wanted = since[0].before
        else:
            continue
        kept = (entry for entry in likeliest_first if same_bytes(entry.before, wanted))
        source = next(filter(past.keeps, kept), None)
        now = state_now(files, file, wanted)
        if since or not same_bytes(now, wanted):
            yield Reversion(mount, past, key, file, now, wanted, source, since)


def _listable_in(mount: Mount) -> Callable[[str], bool]:
    ignore = ignore_files(mount.drive.volume) if mount.limits.respect_gitignore else None
    return lambda key: mount.window.shows_file(key) and not (ignore and ignore.ignores_file(key))


def _was_link(entry: Entry) -> bool:
    return bool(entry.before and entry.before.link)


def _state_at(listed: Listed, entries: list[Entry]) -> State:
    """What the journal knows of a listed version, or failing that of its bytes."""
    states = [*(entry.before for entry in entries), *(entry.after for entry in entries)]
    bare = State(listed.size, listed.digest, None, listed.version)
    known = [state for state in states if state and state.version == listed.version]
    known += [state for state in states if state and same_bytes(state, bare)]
    return known[0] if known else bare
