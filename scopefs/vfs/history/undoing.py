"""Takes back one turn, or a model's last change to a file, unless someone has built on it."""

from collections.abc import Iterator
from itertools import pairwise
from types import EllipsisType

from scopefs.vfs.call import current_call
from scopefs.vfs.errors import Conflict, InvalidArguments, NotFound
from scopefs.vfs.history.differences import Difference, Reversion
from scopefs.vfs.history.entries import Entry, id_text, look_at, same_bytes, state_now
from scopefs.vfs.history.journal import tag_of, turn_tag_of
from scopefs.vfs.history.obstacles import not_kept
from scopefs.vfs.history.past import Past, remembering_mounts, require_history
from scopefs.vfs.history.reverting import require_writable, revert
from scopefs.vfs.mounts import Mount
from scopefs.vfs.tree import PathLike, Tree


def undo_turn(
    tree: Tree, turn_id: str, session_id: str | EllipsisType | None, *, partial: bool
) -> list[Difference]:
    require_writable(tree)
    if turn_id is None:
        raise InvalidArguments("Name the turn to undo.")
    tag = f"{tag_of(str(turn_id))}-"
    if session_id is not ...:
        tag = turn_tag_of(str(turn_id), id_text(session_id))
    sessions: set[str] = set()
    expired: set[str] = set()
    reversions: list[Reversion] = []
    for mount in remembering_mounts(tree):
        past = Past(mount.drive)
        for changes in _changes_in_turn(mount, past, tag):
            sessions.update(past.items[change.number].turn_tag for change in changes)
            reversions.append(_reversion_of(mount, past, changes))
        expired.update(filter(past.is_ours, past.head.expired_turns))
    expired = {old for old in expired if old.startswith(tag)}
    if sessions and len({_without_visitor(each) for each in sessions | expired}) > 1:
        raise InvalidArguments("Several sessions have a turn of that id. Give session_id too.")
    if expired and not (partial and reversions):
        raise NotFound("The history no longer holds all of that turn, so nothing was changed.")
    if not reversions:
        raise NotFound("The history holds no change by that turn to these files.")
    return revert(reversions, partial=partial)


def _without_visitor(turn_tag: str) -> str:
    """One turn may have changed the tenant's own files, and mounted ones as a visitor."""
    return turn_tag.rpartition("-")[0]


def _changes_in_turn(mount: Mount, past: Past, tag: str) -> Iterator[list[Entry]]:
    """The turn's changes, file by file."""
    entries = past.entries(lambda one: one.turn_tag.startswith(tag) and past.is_ours(one.turn_tag))
    numbers = {entry.number for entry in entries}
    keys = {entry.key for entry in entries if mount.window.shows_file(entry.key)}
    for changes in past.changes_to(keys).values():
        if own := [change for change in changes if change.number in numbers]:
            yield own


def _reversion_of(mount: Mount, past: Past, changes: list[Entry]) -> Reversion:
    """Bytes are compared, not entries, so that other programs' changes are noticed too."""
    first, last, files = changes[0], changes[-1], mount.drive.volume
    file = look_at(files, first.key)
    now = state_now(files, file, last.after, first.before)
    obstacle = None
    if any(side and not side.digest for side in (first.before, last.after)):
        obstacle = not_kept(past, first.before)
    elif not same_bytes(now, last.after):
        obstacle = Conflict("someone has changed it since")
    elif not all(same_bytes(one.after, other.before) for one, other in pairwise(changes)):
        obstacle = Conflict("someone else changed it in between")
    elif any(one.other_key and not mount.window.shows_file(one.other_key) for one in changes):
        obstacle = Conflict("it was moved to or from a place that is not allowed here")
    return Reversion(mount, past, first.key, file, now, first.before, first, changes, obstacle)


def undo_last_change(tree: Tree, path: PathLike) -> list[Difference]:
    """Take back what the calling session's tools last did to a file. Each call goes one further."""
    tidy = tree.tidy(path)
    mount = tree.writable_mount_of(tidy)
    key = tree.find(tidy).key
    require_history(mount)
    past = Past(mount.drive)
    caller = id_text(current_call().session_id), past.journal.visitor
    standing = _not_taken_back(past.changes_to([key])[key])
    own = [one for one in standing if one.by_tool and (one.session_id, one.visitor) == caller]
    if not own:
        raise InvalidArguments(f"You have no change to {tidy} left to undo. Edit it instead.")
    changes = [own[-1]]
    if own[-1].other_key:
        number = own[-1].number + (-1 if own[-1].after else 1)
        changes += past.entries(lambda item: item.number == number)
        if len(changes) == 1 or not mount.window.shows_file(own[-1].other_key):
            raise Conflict(f"The move of {tidy} cannot be undone. Move the file instead.")
    return revert([_reversion_of(mount, past, [change]) for change in changes], partial=False)


def _not_taken_back(changes: list[Entry]) -> list[Entry]:
    standing: list[Entry] = []
    for change in changes:
        if change.operation == "restore":
            while standing and not same_bytes(standing.pop().before, change.after):
                continue
        elif not same_bytes(change.before, change.after):
            standing.append(change)
    return standing
