"""`tools` and `call`: the model's side, from a shell."""

import sys
from dataclasses import replace
from functools import partial
from typing import Annotated

import typer

from scopefs.cli.opening import AsJson, Target, takes_target
from scopefs.cli.output import FAILED, print_json, print_lines, print_rows
from scopefs.tools import Registry, plan_tool
from scopefs.tools.files import file_tools
from scopefs.vfs.scope import Scope


def registry_for(scope: Scope) -> Registry:
    return Registry([*file_tools(scope), plan_tool()])


@partial(takes_target, default_location="memory://")
def tools(target: Target, as_json: AsJson = False) -> None:
    """Show the tools that a model is offered. --json gives their whole definitions."""
    if target.location == "memory://":
        target = replace(target, tenant="anyone")
    with target.open() as scope:
        definitions = registry_for(scope).definitions()
    if as_json:
        print_json(definitions)
    else:
        print_rows([(tool["name"], tool["description"]) for tool in definitions])


@takes_target
def call(
    target: Target,
    tool: str,
    arguments: Annotated[str, typer.Argument(help="A JSON object, or - for standard input.")] = "",
    as_json: AsJson = False,
) -> int:
    """Call one tool, and print what a model would be shown."""
    sent = sys.stdin.buffer.read().decode("utf-8-sig") if arguments == "-" else arguments
    with target.open(create=True) as scope:
        result = registry_for(scope).dispatch(tool, sent)
    if as_json:
        print_json(result.content)
    else:
        print_lines([result.text])
    return FAILED if result.is_error else 0
