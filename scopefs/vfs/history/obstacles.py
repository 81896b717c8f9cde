"""Finds out ahead of a restore which files need it, and which of those cannot have it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

from scopefs.vfs.catalog import Pruning
from scopefs.vfs.errors import Conflict, Error, PathConflict
from scopefs.vfs.history.differences import Place, Reversion
from scopefs.vfs.history.entries import State, look_at
from scopefs.vfs.history.past import Past
from scopefs.vfs.mounts import Mount
from scopefs.vfs.paths import ancestors, appearance
from scopefs.vfs.volume import Linked
from scopefs.vfs.window import Window


def outstanding(reversions: Iterable[Reversion]) -> list[Reversion]:
    """Those that would change something, by path, each with whatever stands in its way."""
    unique = list(_apart_from_aliases(list({one.place: one for one in reversions}.values())))
    needed = [one for one in unique if not one.is_done]
    room_in = cache(_Room)
    while True:  # A file that has to stay may hold up others.
        leaving = {one.place for one in needed if not (one.wanted or one.obstacle)}
        stranded = _moved_on_from({one.place for one in needed if one.obstacle}, unique)
        found = {
            one.place: obstacle
            for one in needed
            if not one.obstacle and (obstacle := _obstacle_to(one, leaving, stranded, room_in))
        }
        if not found:
            return sorted(needed, key=lambda one: one.path)
        needed = [replace(one, obstacle=found.get(one.place, one.obstacle)) for one in needed]


def _moved_on_from(sources: set[Place], reversions: list[Reversion]) -> set[Place]:
    """Where these files went, directly or not. Half of a move taken back would lose the file."""
    destinations: defaultdict[Place, list[Place]] = defaultdict(list)
    for one in reversions:
        for change in one.changes:
            if change.other_key and change.after:
                destinations[one.mount.drive.identity, change.other_key].append(one.place)
    reached: set[Place] = set()
    while sources := {to for place in sources for to in destinations[place]} - reached:
        reached |= sources
    return reached


def _apart_from_aliases(reversions: list[Reversion]) -> Iterable[Reversion]:
    """On a disk that ignores letter case, deleting the new spelling takes the old one too."""
    leaving = {_folded(one): one for one in reversions if one.present and not one.wanted}
    for one in reversions:
        twin = leaving.get(_folded(one)) if one.wanted and one.present else None
        if twin and not twin.obstacle and one.mount.drive.volume.is_alias(one.key, twin.key):
            yield replace(one, present=None, now=None)
        else:
            yield one


def _folded(one: Reversion) -> Place:
    return one.mount.drive.identity, appearance(one.key.casefold())


def not_kept(past: Past, old: State | None) -> Conflict:
    is_large = old and old.size > past.journal.most_bytes
    return Conflict(f"the history does not hold what it was{', for its size' if is_large else ''}")


def _obstacle_to(
    one: Reversion, leaving: set[Place], stranded: set[Place], room_in: Callable[[Mount], "_Room"]
) -> Error | None:
    if one.place in stranded:
        return Conflict("it was moved here from a file that cannot be put back")
    if one.wanted is None:
        return None
    if not (one.source and one.past.keeps(one.source)):
        return not_kept(one.past, one.wanted)
    if one.present is None:
        identity = one.mount.drive.identity
        in_the_way = room_in(one.mount).keys_in_the_way(one.key)
        if any((identity, key) not in leaving for key in in_the_way):
            return PathConflict("it is a folder now, or a folder above it is a file")
    return None


class _Room:
    """What stands where a mount's files should go, found without a search for each file."""

    def __init__(self, mount: Mount) -> None:
        drive, root = mount.drive, mount.window.root.removesuffix("/")
        self._files = drive.volume
        self._look_at = cache(lambda key: look_at(drive.volume, key))
        self._listed = drive.catalog.view(Window(), root, respect_gitignore=False)
        self._lists_all = drive.state.pruning == Pruning()

    def keys_in_the_way(self, key: str) -> list[str]:
        if above := [folder for folder in ancestors(key) if self._look_at(folder)]:
            return above
        if self._lists_all and not self._listed.has_folder(key):
            return []
        try:
            return [file.path for file in self._files.scan(key)]
        except Linked as linked:
            return [linked.link]
