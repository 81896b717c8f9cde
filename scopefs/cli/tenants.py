"""`tenants` and `usage`: a store as a whole."""

from dataclasses import asdict
from typing import Annotated

import typer

from scopefs.cli.opening import AsJson, Location
from scopefs.cli.output import print_json, print_lines, print_rows
from scopefs.locations import open_store


def tenants(location: Location, as_json: AsJson = False) -> None:
    """List the tenants of a store that have files."""
    with open_store(location, create=False) as store:
        names = store.tenants()
    if as_json:
        print_json(names)
    else:
        print_lines(name.replace("\n", r"\n") for name in names)


def usage(
    location: Location,
    tenant: Annotated[str | None, typer.Option(help="Only this tenant.")] = None,
    recount: Annotated[bool, typer.Option("--recount", help="Count the files again.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show each tenant's bytes and files, and its quotas."""
    with open_store(location, create=False) as store:
        count = store.recount if recount else store.usage
        names = store.tenants() if tenant is None else [tenant]
        rows = [{**asdict(count(name)), "tenant": name} for name in names]
    if as_json:
        print_json(rows)
    elif rows:
        cells = [["-" if value is None else value for value in row.values()] for row in rows]
        print_rows([list(rows[0]), *cells])
