"""What the model is told of a command: its exit code, its changes and its output, all bounded."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scopefs.tools.files.wording import counted
from scopefs.tools.host.masking import Mask
from scopefs.tools.host.processes.running import Finished
from scopefs.tools.host.shell.storing import Stored
from scopefs.tools.result import ToolResult
from scopefs.vfs.errors import Error

MAX_LISTED = 100
MAX_LIST_BYTES = 8 << 10

Entry = tuple[dict[str, Any], str]
"""As content, and as a line of text."""


def report(
    finished: Finished, stored: Sequence[Stored], refused: Mapping[str, Error], mask: Mask
) -> ToolResult:
    changes = _first(map(_change, sorted(stored)))
    refusals = _first(_refusal(path, error, mask) for path, error in refused.items())
    is_cut = len(changes) < len(stored) or len(refusals) < len(refused)
    content = {
        "exit_code": finished.exit_code,
        "stdout": finished.stdout.text,
        "stderr": finished.stderr.text,
        "changed": [fields for fields, _ in changes],
        "changed_count": len(stored),
        "refused": [fields for fields, _ in refusals],
        "refused_count": len(refused),
        "truncated": is_cut or finished.stdout.truncated or finished.stderr.truncated,
    }
    lines = [
        f"Exit code {finished.exit_code}.",
        *_section("Stored", changes, len(stored)),
        *_section("Refused", refusals, len(refused)),
        *_output(finished),
    ]
    return ToolResult(content, "\n".join(lines))


def report_stop(finished: Finished, reason: Error) -> ToolResult:
    opening = f"The command failed, and none of its changes were stored. {reason.message}"
    return ToolResult.failure(type(reason)("\n".join([opening, *_output(finished)])))


def _change(stored: Stored) -> Entry:
    fields = {name: value for name, value in stored._asdict().items() if value}
    return fields, f"{stored.change} {f'{stored.source} to ' if stored.source else ''}{stored.path}"


def _refusal(path: str, error: Error, mask: Mask) -> Entry:
    name, reason = (_printable(mask.text(text)) for text in (path, error.message))
    return {"path": name, "code": error.code, "reason": reason}, f"{name}: {reason}"


def _printable(text: str) -> str:
    """A refused name may hold a line break, or bytes that are not UTF-8."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _first(entries: Iterable[Entry]) -> list[Entry]:
    listed: list[Entry] = []
    room = MAX_LIST_BYTES
    for fields, line in entries:
        room -= len(line.encode())
        if room < 0 or len(listed) == MAX_LISTED:
            break
        listed.append((fields, line))
    return listed


def _section(verb: str, entries: Sequence[Entry], total: int) -> list[str]:
    if not total:
        return []
    rest = [f"  and {total - len(entries):,} more"] if total > len(entries) else []
    return [f"{verb} {counted(total, 'change')}:", *(f"  {line}" for _, line in entries), *rest]


def _output(finished: Finished) -> list[str]:
    streams = {"stdout": finished.stdout, "stderr": finished.stderr}
    lines = [f"{name}:\n{out.text}".removesuffix("\n") for name, out in streams.items() if out.size]
    if any(output.truncated for output in streams.values()):
        lines.append("[To see all of the output, send it to a file and read that.]")
    return lines
