"""The LOCATION argument and the scope's flags, which most commands share."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Annotated, Any, cast

import typer

from scopefs.locations import open_folder, open_store
from scopefs.vfs.errors import NotFound
from scopefs.vfs.policy import Options
from scopefs.vfs.scope import Scope

Location = Annotated[str, typer.Argument(help="A path or a URL.", show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _flag(help_text: str, *names: str) -> Any:
    return typer.Option(*names, help=help_text, show_default=False)


@dataclass(frozen=True)
class Target:
    location: Location
    tenant: Annotated[str | None, _flag("LOCATION is a store, and this its tenant.")] = None
    read_only: Annotated[bool, _flag("Refuse every change.", "--read-only")] = False
    hide_hidden_paths: Annotated[
        bool, _flag("Exclude names that start with . or _.", "--hide-hidden-paths")
    ] = False
    allowed_extensions: Annotated[
        list[str] | None, _flag("Exclude other files. Repeat it, or separate with commas.")
    ] = None
    deny: Annotated[list[str] | None, _flag("A gitignore-style pattern. Repeat it.")] = None
    respect_gitignore: Annotated[
        bool | None, _flag("Leave out ignored files. On for a folder.")
    ] = None
    max_file_bytes: Annotated[int | None, _flag("The largest file to write or search.")] = None
    max_document_bytes: Annotated[int | None, _flag("The largest document to read.")] = None
    max_scan_bytes: Annotated[int | None, _flag("How much one grep call fetches.")] = None
    legacy_encoding: Annotated[str | None, _flag("The encoding of non-Unicode text.")] = None

    @property
    def options(self) -> Options:
        """Only those that were given, so that a folder keeps its own defaults."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        if self.allowed_extensions is not None:
            given["allowed_extensions"] = (
                ",".join(self.allowed_extensions).replace(",", " ").split()
            )
        return cast(Options, {name: given[name] for name in Options.__annotations__ & given.keys()})

    @contextmanager
    def open(self, *, create: bool = False) -> Iterator[Scope]:
        if self.tenant is None:
            yield open_folder(self.location, **self.options)
            return
        try:
            # Only a write marks a directory that exists as a store, as it may be someone's folder.
            store = open_store(self.location, create=False)
        except NotFound:
            if not create:
                raise
            store = open_store(self.location)
        with store:
            yield store.scope(self.tenant, **self.options)


def takes_target(
    command: Callable[..., Any], default_location: Any = inspect.Parameter.empty
) -> Callable[..., Any]:
    """Show Typer the fields of `Target` in place of the command's first parameter."""
    location, *flags = inspect.signature(Target).parameters.values()
    location = location.replace(default=default_location)
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def expanded(**given: Any) -> Any:
        target = Target(**{field.name: given.pop(field.name) for field in (location, *flags)})
        return command(target, **given)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (location, *own, *flags)]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return expanded
