"""Puts each change in the journal, with the bytes that it replaces, before it is made.

Afterwards its entry is marked as landed, or removed if it failed. An entry that a crash leaves
unmarked is judged by whoever reads it.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from scopefs.vfs.batches import batches
from scopefs.vfs.call import current_call
from scopefs.vfs.changes import Commit, Intent, Operation, changed_nothing
from scopefs.vfs.errors import Conflict, Error, NotFound
from scopefs.vfs.history.entries import Entry, State, digest_of, id_text
from scopefs.vfs.history.journal import CONTENT, ENTRY, Head, Item, Journal, tag_of, turn_tag_of
from scopefs.vfs.records import afterwards, beforehand
from scopefs.vfs.volume import (
    Blob,
    Expect,
    FileInfo,
    Move,
    Outcome,
    Permissions,
    Put,
    Volume,
    require,
)

BATCH_FILES = 256
BATCH_BYTES = 16 << 20

logger = logging.getLogger("scopefs")


class _Draft(NamedTuple):
    """An entry that has no number yet."""

    place: int
    """That of its intent in the batch."""
    entry: Entry
    data: bytes | None


def record(
    journal: Journal, files: Volume, inner: Commit, intents: Sequence[Intent]
) -> list[Outcome]:
    """Take the steps through `inner`, in batches whose old bytes fit in memory."""
    outcomes: list[Outcome] = []
    for batch in batches(intents, _bytes_replaced, BATCH_FILES, BATCH_BYTES):
        try:
            outcomes += _record_batch(journal, files, inner, batch)
        except Error as error:
            return outcomes + [error] * (len(intents) - len(outcomes))
    return outcomes


def record_link(journal: Journal, link: FileInfo, operation: Operation) -> None:
    """Note a link that was just made. It replaced nothing, so nothing had to be kept first."""
    entry = _new_entry(journal, link.path, operation)
    entry = replace(entry, after=State.of(link, None), landed=True)
    with afterwards():
        _save(journal, [_Draft(0, entry, None)])


def _replaced_by(intent: Intent) -> list[FileInfo]:
    source = intent.step.source if isinstance(intent.step, Move) else None
    return [file for file in (source, intent.before) if file]


def _bytes_replaced(intent: Intent) -> int:
    return sum(file.size for file in _replaced_by(intent))


def _record_batch(
    journal: Journal, files: Volume, inner: Commit, intents: list[Intent]
) -> list[Outcome]:
    outcomes: dict[int, Outcome] = {}
    drafts: list[_Draft] = []
    old = _old_bytes(files, intents, journal.most_bytes)
    for place, intent in enumerate(intents):
        try:
            drafts += _drafts_of(journal, files, place, intent, old)
        except Error as error:
            outcomes[place] = error
    if drafts:
        with beforehand():
            head, items = _save(journal, drafts)
        going = [place for place in range(len(intents)) if place not in outcomes]
        outcomes.update(zip(going, inner([intents[place] for place in going]), strict=True))
        with afterwards():
            _settle(journal, head, dict(zip(items, drafts, strict=True)), outcomes)
    return [outcomes[place] for place in range(len(intents))]


def _old_bytes(files: Volume, intents: list[Intent], most: int) -> dict[str, Blob | Error]:
    replaced = (file for intent in intents for file in _replaced_by(intent))
    kept = [file for file in replaced if not file.link and file.size <= most]
    blobs = files.read_many(kept) if kept else ()
    return {file.path: blob for file, blob in zip(kept, blobs, strict=True)}


def _new_entry(journal: Journal, key: str, operation: Operation) -> Entry:
    call = current_call()
    session_id, turn_id = id_text(call.session_id), id_text(call.turn_id)
    by_tool = call.deadline is not None  # The host's own calls have none.
    made = operation, time.time(), session_id, turn_id, by_tool
    return Entry(0, key, *made, before=None, after=None, visitor=journal.visitor)


def _drafts_of(
    journal: Journal, files: Volume, place: int, intent: Intent, old: dict[str, Blob | Error]
) -> list[_Draft]:
    operation, step, replaced = intent

    def draft(key: str, file: FileInfo | None, **fields: Any) -> _Draft:
        before, data, permissions = _kept_of(files, file, old)
        entry = _new_entry(journal, key, operation)
        return _Draft(place, replace(entry, before=before, permissions=permissions, **fields), data)

    if replaced and replaced.size > journal.most_bytes:
        logger.warning("History cannot keep %r, which is over history_bytes", replaced.path)
    if isinstance(step, Move):
        leaving = draft(step.source.path, step.source, other_key=step.path)
        moved = leaving.entry.before
        return [leaving, draft(step.path, replaced, after=moved, other_key=step.source.path)]
    if isinstance(step, Put):
        after = State(len(step.data), digest_of(step.data), step.content_type)
        return [draft(step.path, replaced, after=after)]
    return [draft(step.path, replaced)]


def _kept_of(
    files: Volume, file: FileInfo | None, old: dict[str, Blob | Error]
) -> tuple[State | None, bytes | None, Permissions | None]:
    if file is None or (blob := old.get(file.path)) is None:
        return file and State.of(file, None), None, None
    try:
        if isinstance(blob, Error):
            raise blob
        require(file.version, blob.info)
        return State.of(*blob), blob.data, files.permissions_of(file.path)
    except NotFound:
        raise Conflict from None


def _save(journal: Journal, drafts: list[_Draft]) -> tuple[Head, list[Item]]:
    head, positions = journal.reserve([len(draft.data or b"") for draft in drafts])
    items, steps = [], []
    for (number, offset), (_, entry, data) in zip(positions, drafts, strict=True):
        turn_tag = turn_tag_of(entry.turn_id, entry.session_id, entry.visitor)
        items.append(item := Item(number, offset, tag_of(entry.key), turn_tag, ENTRY))
        if data is not None:
            copy, readers = item._replace(kind=CONTENT), entry.permissions
            steps.append(
                Put(copy.path, data, None, Expect.ANYTHING, readers and readers.of_a_copy())
            )
        steps.append(Put(item.path, replace(entry, number=number).encoded(), None, Expect.ANYTHING))
    journal.store(steps)
    return head, items


def _settle(
    journal: Journal, head: Head, saved: dict[Item, _Draft], outcomes: dict[int, Outcome]
) -> None:
    failed, marks = [], []
    for item, (place, entry, _) in saved.items():
        outcome = outcomes[place]
        if changed_nothing(outcome):
            failed.append(item)
        elif not isinstance(outcome, Error):
            after = entry.after and entry.after._replace(version=outcome.version if outcome else "")
            landed = replace(entry, number=item.number, after=after, landed=True)
            marks.append(Put(item.path, landed.encoded(), None, Expect.ANYTHING))
    journal.store(marks)
    journal.remove(item._replace(kind=kind) for item in failed for kind in (ENTRY, CONTENT))
    if len(failed) == len(saved):
        journal.release(head, failed[0])
    # A restore must not push out the versions that it has yet to put back. It sweeps at its end.
    elif any(draft.entry.operation != "restore" for draft in saved.values()):
        journal.sweep(head)
