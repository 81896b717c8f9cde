"""Tenant names, and the form in which every backend stores them."""

import re
from urllib.parse import unquote
from uuid import UUID

MAX_TENANT_BYTES = 255

Tenant = str | int | UUID

_UNSAFE = re.compile(r"[^a-z0-9_-]+")


def tenant_text(tenant: Tenant) -> str:
    if isinstance(tenant, bool) or not isinstance(tenant, Tenant):
        raise TypeError(f"A tenant is a str, an int or a UUID, not {type(tenant).__name__}")
    if isinstance(tenant, int):
        return int.__repr__(tenant)
    # An enum of strings stands for its value, which `str` would not give.
    text = str.__str__(tenant) if isinstance(tenant, str) else str(tenant)
    if not text:
        raise ValueError("A tenant cannot be empty")
    return text


def encode_tenant(text: str) -> str:
    """A name that no disk, whatever it ignores, takes for another tenant's."""
    name = _UNSAFE.sub(_percent_encode, text[: MAX_TENANT_BYTES + 1])
    if len(name) > MAX_TENANT_BYTES:
        raise ValueError(f"A tenant is at most {MAX_TENANT_BYTES} bytes once percent-encoded")
    return name


def _percent_encode(unsafe: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in unsafe[0].encode(errors="surrogatepass"))


def decode_tenant(name: str) -> str | None:
    """None for a name that no tenant encodes to, such as a stray folder in a store."""
    try:
        text = unquote(name, errors="surrogatepass")
        return text if text and encode_tenant(text) == name else None
    except ValueError:
        return None
