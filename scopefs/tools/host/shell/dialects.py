"""The shells that a command can be written for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from scopefs.tools.host.shell import posix_syntax, powershell_syntax
from scopefs.tools.host.shell.commands import Outline


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    options: tuple[str, ...]
    """What comes between the shell's program and the command."""
    outline_of: Callable[[str], Outline]
    variables: Mapping[str, str] = field(default_factory=dict)


_DIALECTS = {
    "sh": Dialect("sh", ("-c", "--"), posix_syntax.outline_of),
    "bash": Dialect("bash", ("--norc", "-c", "--"), posix_syntax.outline_of),
    "pwsh": Dialect(
        "PowerShell",
        ("-NoLogo", "-NoProfile", "-NonInteractive", "-Command"),
        powershell_syntax.outline_of,
        {
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "POWERSHELL_UPDATECHECK": "Off",
            "DOTNET_EnableDiagnostics": "0",
            # Otherwise .NET maps its code from a memory file of terabytes, which is refused.
            "DOTNET_EnableWriteXorExecute": "0",
        },
    ),
}


def dialect_of(shell: str) -> Dialect:
    try:
        return _DIALECTS[Path(shell).name]
    except KeyError:
        names = ", ".join(_DIALECTS)
        raise ValueError(f"shell must be one of {names}, or its path, not {shell!r}") from None
