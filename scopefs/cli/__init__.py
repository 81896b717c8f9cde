"""The `scopefs` command. Each subcommand is a function that calls the library and prints."""

import logging
import sys

import typer

from scopefs.cli import copying, finding, history, mcp, tenants, tools
from scopefs.cli.output import FAILED, complain
from scopefs.locations import NotAFolder
from scopefs.vfs.errors import Error

app = typer.Typer(
    help="Work with a scopefs store or a folder. With --tenant, LOCATION is a store; without, a "
    "folder.",
    add_completion=False,
    no_args_is_help=True,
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
        return app(arguments, prog_name="scopefs", standalone_mode=False) or 0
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
