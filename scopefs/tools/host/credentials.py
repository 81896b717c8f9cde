"""Lets a model use a tenant's secrets by name, without being shown them.

A tool borrows what it needs for one call. Whatever it has borrowed is masked in the errors that
leave the block, in what it reports through `loan.context`, and in what it passes to `loan.mask`:

    with Loan(credentials, context, scope) as loan:
        headers = {"Authorization": loan.for_host(arguments.credential, url.host)}
        environment = loan.variables(arguments.credentials)
        loan.context.progress("Sending")
        return loan.mask.result(ToolResult(send(headers, environment)))
"""

import re
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Self

from scopefs.tools.arguments import Arguments, shorten
from scopefs.tools.context import ToolContext
from scopefs.tools.host.hosts import hosts_of, is_among
from scopefs.tools.host.masking import Mask
from scopefs.tools.tool import Tool
from scopefs.vfs.errors import Denied, Error, InvalidArguments, NotFound, ToolCrashed, ToolFailed
from scopefs.vfs.scope import Scope

LIST_SECONDS = 15.0

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True)
class Secret:
    """A plain string stands for a secret with no hosts."""

    value: str = field(repr=False)
    _: KW_ONLY
    hosts: Iterable[str] = ()
    """Where it may be sent in a header. `*.example.com` means every name below that one."""
    in_variables: bool | None = None
    """Whether commands may hold it. One that does can pass it on in disguise, so by default only
    a secret with no hosts is given to them."""

    def __post_init__(self) -> None:
        if not isinstance(self.value, str) or not self.value.strip() or "\0" in self.value:
            raise ValueError("A secret is text that is not blank and has no NUL.")
        hosts = hosts_of("hosts", self.hosts)
        object.__setattr__(self, "hosts", hosts)
        if self.in_variables is None:
            object.__setattr__(self, "in_variables", not hosts)


Lookup = Callable[[str, str], Secret | str | None]


class Credentials:
    """`source` is `{tenant: {name: secret}}`, or a function of tenant and name that gives None for
    no secret. With a function, `names` gives the names that a tenant's model may list."""

    def __init__(
        self,
        source: Mapping[str, Mapping[str, Secret | str]] | Lookup,
        *,
        names: Callable[[str], Iterable[str]] | None = None,
    ) -> None:
        if isinstance(source, Mapping):
            self._lookup: Lookup = lambda tenant, name: source.get(tenant, {}).get(name)
            self._names = names or (lambda tenant: source.get(tenant, {}))
        else:
            self._lookup = source
            self._names = names or (lambda tenant: ())

    def find(self, tenant: str, name: str) -> Secret | None:
        try:
            found = self._lookup(tenant, name)
            return found if found is None or isinstance(found, Secret) else Secret(found)
        except Exception as exception:
            # Only the type, because a vault's error may quote a value that nothing masks yet.
            problem = f"The credential `{shorten(name)}` could not be fetched. Try again later."
            raise ToolFailed(problem, detail=type(exception).__name__) from None

    def tool(self, scope: Scope | None = None) -> Tool:
        """`list_credentials`, for the tenant of the scope or of each call's context."""

        def list_credentials(arguments: Arguments, context: ToolContext) -> dict[str, Any]:
            tenant = _tenant_of(context, scope)
            found = ((name, self.find(tenant, name)) for name in sorted(self._names(tenant)))
            listed = [
                {"name": name, "hosts": list(secret.hosts), "in_variables": secret.in_variables}
                for name, secret in found
                if secret
            ]
            return {"credentials": listed}

        return Tool(
            "list_credentials",
            "List the credentials that other tools can use by name: in a request header for the "
            "hosts shown, or in a command's variable. Their values are never shown.",
            list_credentials,
            safety="read_only",
            timeout=LIST_SECONDS,
            label="List credentials",
        )


class Loan:
    """The secrets of one call. It fetches nothing, and needs no tenant, until one is asked for."""

    def __init__(
        self, credentials: Credentials | None, context: ToolContext, scope: Scope | None = None
    ) -> None:
        self._credentials = credentials
        self._given = context
        self._scope = scope
        self.mask = Mask()
        self.context = context.replace(report=context.report and self._report)

    def for_host(self, name: str, host: str) -> str:
        """The value to send to `host` in a header."""
        secret = self._borrow(name)
        if not is_among(host, secret.hosts):
            meant = ", ".join(secret.hosts) or "no host"
            raise Denied(f"The credential `{name}` is meant for {meant}, so nothing was sent.")
        return secret.value

    def variables(self, bindings: Mapping[str, str]) -> dict[str, str]:
        """The environment that a model asked for as `{variable: name}`."""
        environment = {}
        for variable, name in bindings.items():
            if not _VARIABLE.fullmatch(variable):
                raise InvalidArguments(
                    f"`{shorten(variable)}` cannot name a variable. Use letters, digits and _."
                )
            secret = self._borrow(name)
            if not secret.in_variables:
                raise Denied(f"The credential `{name}` cannot be put in a variable.")
            environment[variable] = secret.value
        return environment

    def _borrow(self, name: str) -> Secret:
        if self._credentials is None:
            raise Denied("This tool has no credentials. Call it without them.")
        secret = self._credentials.find(_tenant_of(self._given, self._scope), name)
        if secret is None:
            raise NotFound(f"There is no credential named `{shorten(name)}`. List the credentials.")
        self.mask.add(name, secret.value)
        return secret

    def _report(self, kind: Literal["progress", "update"], text: str, details: Any) -> None:
        if report := self._given.report:
            report(kind, self.mask.text(text), self.mask.value(details))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, exception: BaseException | None, trace: object) -> None:
        if not self.mask or not isinstance(exception, Exception):
            return
        if isinstance(exception, Error):
            raise self.mask.error(exception) from None
        raise ToolCrashed(
            f"{self._given.tool_name or 'The tool'} crashed with {type(exception).__name__}. "
            "Whether it changed anything is unknown.",
            detail=self.mask.text("".join(traceback.format_exception(exception))),
        ) from None


def _tenant_of(context: ToolContext, scope: Scope | None) -> str:
    known = {str(tenant) for tenant in (context.tenant, scope and scope.tenant) if tenant}
    if len(known) != 1:
        raise Denied(
            "Credentials cannot be used in this call. Go on without them.",
            detail="The scope and the context name different tenants."
            if known
            else "Neither the scope nor the context names a tenant.",
        )
    return known.pop()
