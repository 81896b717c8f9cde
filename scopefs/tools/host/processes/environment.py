"""The variables that a program gets: a few plain ones, the host's choice, and bound secrets."""

import os
from collections.abc import Iterable, Mapping

from pydantic import Field

from scopefs.tools.arguments import Arguments, shorten
from scopefs.tools.host.credentials import Loan
from scopefs.vfs.errors import InvalidArguments
from scopefs.vfs.policy import texts_of

Variables = Iterable[str] | Mapping[str, str]
"""Names of the host's own variables to pass on, or names with their values."""

BINDINGS_DESCRIPTION = "Credentials to put in environment variables for this call."


class Binding(Arguments):
    variable: str = Field(description="Such as API_TOKEN.")
    name: str = Field(description="The credential's name.")


def chosen_variables(variables: Variables) -> dict[str, str]:
    if isinstance(variables, Mapping):
        return dict(variables)
    names = texts_of("variables", variables)
    return {name: os.environ[name] for name in names if name in os.environ}


def plain_environment(search_path: str | None, scratch: str) -> dict[str, str]:
    """With no `search_path`, programs are found where the host finds them."""
    search_path = search_path or os.environ.get("PATH", os.defpath)
    return {"PATH": search_path, "HOME": scratch, "TMPDIR": scratch, "LANG": "C.UTF-8"}


def with_secrets(
    environment: Mapping[str, str], bindings: Iterable[Binding], loan: Loan
) -> dict[str, str]:
    names = {binding.variable: binding.name for binding in bindings}
    for variable in names:
        if variable in environment or variable.startswith(("LD_", "DYLD_")):
            raise InvalidArguments(f"The variable `{shorten(variable)}` is taken. Use another.")
    return {**environment, **loan.variables(names)}
