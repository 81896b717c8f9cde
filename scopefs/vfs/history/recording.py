"""Puts each change in the journal, with the bytes that it replaces, before it is made.

Afterwards its entry is marked as landed, or removed if it failed. An entry that a crash leaves
unmarked is judged by whoever reads it.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from scopefs.vfs.batches import batches
from scopefs.vfs.call import current_call
from scopefs.vfs.changes import Commit, Intent, Operation, changed_nothing
from scopefs.vfs.errors import Conflict, Error, NotFound
from scopefs.vfs.history.entries import Entry, State, digest_of, id_text
from scopefs.vfs.history.journal import CONTENT, ENTRY, Head, Item, Journal, tag_of, turn_tag_of
from scopefs.vfs.records import afterwards, beforehand
from scopefs.vfs.volume import Blob, Expect, FileInfo, Move, Outcome, Put, Volume

BATCH_FILES = 256
BATCH_BYTES = 16 << 20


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
    entry = replace(_new_entry(link.path, operation, None), after=State.of(link, None), landed=True)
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
            drafts += _drafts_of(place, intent, old)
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


def _new_entry(key: str, operation: Operation, before: State | None) -> Entry:
    call = current_call()
    session_id, turn_id = id_text(call.session_id), id_text(call.turn_id)
    by_tool = call.deadline is not None  # The host's own calls have none.
    return Entry(0, key, operation, time.time(), session_id, turn_id, by_tool, before, None)


def _drafts_of(place: int, intent: Intent, old: dict[str, Blob | Error]) -> list[_Draft]:
    operation, step, replaced = intent
    before, data = _state_of(replaced, old)
    entry = _new_entry(step.path, operation, before)
    if isinstance(step, Move):
        moved, moved_data = _state_of(step.source, old)
        leaving = replace(entry, key=step.source.path, before=moved, other_key=step.path)
        arriving = replace(entry, after=moved, other_key=step.source.path)
        return [_Draft(place, leaving, moved_data), _Draft(place, arriving, data)]
    if isinstance(step, Put):
        entry = replace(entry, after=State(len(step.data), digest_of(step.data), step.content_type))
    return [_Draft(place, entry, data)]


def _state_of(
    file: FileInfo | None, old: dict[str, Blob | Error]
) -> tuple[State | None, bytes | None]:
    if file is None or (blob := old.get(file.path)) is None:
        return file and State.of(file, None), None
    if isinstance(blob, Error):
        raise Conflict() if isinstance(blob, NotFound) else blob
    if blob.info.version != file.version:
        raise Conflict
    return State.of(*blob), blob.data


def _save(journal: Journal, drafts: list[_Draft]) -> tuple[Head, list[Item]]:
    head, positions = journal.reserve([len(draft.data or b"") for draft in drafts])
    items, steps = [], []
    for (number, offset), (_, entry, data) in zip(positions, drafts, strict=True):
        turn_tag = turn_tag_of(entry.turn_id, entry.session_id)
        items.append(item := Item(number, offset, tag_of(entry.key), turn_tag, ENTRY))
        if data is not None:
            steps.append(Put(item._replace(kind=CONTENT).path, data, None, Expect.ANYTHING))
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
