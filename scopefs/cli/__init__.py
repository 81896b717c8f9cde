"""The `scopefs` command. Each subcommand is a function that calls the library and prints."""

import logging
import os
import re
import sys

import typer

from scopefs.cli import copying, finding, history, mcp, tenants, tools
from scopefs.cli.output import FAILED, complain
from scopefs.locations import NotAFolder
from scopefs.vfs.errors import Error

_UNDECODED = re.compile("[\udc80-\udcff]")

app = typer.Typer(
    help="Work with a scopefs store or a folder. With --tenant, LOCATION is a store; without, a "
    "folder.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Its tables cut long flags short.
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("ls")(finding.ls)
app.command("cat")(finding.cat)
app.command("grep")(finding.grep)
app.command("search")(finding.search)
app.command("import")(copying.import_)
app.command("export")(copying.export)
app.command("tenants")(tenants.tenants)
app.command("usage")(tenants.usage)
app.command("history")(history.history)
app.command("checkpoint")(history.checkpoint)
app.command("diff")(history.diff)
app.command("restore")(history.restore)
app.command("tools")(tools.tools)
app.command("call")(tools.call)
app.command("mcp")(mcp.mcp)


def main() -> None:
    # A failure is reported once, as one line, and not also as the library's log record.
    logging.getLogger("scopefs").addHandler(logging.NullHandler())
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    try:
        _require_text(arguments)
        return app(arguments or ["--help"], prog_name="scopefs", standalone_mode=False) or 0
    except typer.TyperException as error:
        if message := error.format_message():
            complain(message)
        return error.exit_code
    except NotAFolder:
        complain("That is a store of many tenants. Name one with --tenant.")
        return FAILED
    except (Error, OSError, ValueError, TypeError, LookupError, ImportError) as error:
        complain(str(error))
        return FAILED
    except Exception as error:
        complain(f"{type(error).__name__}: {error}")
        return FAILED


def _require_text(arguments: list[str]) -> None:
    """Bytes that the locale cannot decode would match nothing, and name no file or tenant."""
    for number, argument in enumerate(arguments, 1):
        if _UNDECODED.search(argument) and not os.path.exists(argument):
            raise ValueError(
                f"Argument {number} is not valid {sys.getfilesystemencoding()}. Use a UTF-8 locale."
            )
