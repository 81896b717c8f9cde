"""A scope's options, split by how they combine when scopes are nested.

`Rules` exclude paths, and stack: each layer judges a path from its own root. `Limits` hold for
every path alike, and the stricter value wins.
"""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypedDict

from scopefs.vfs.gitignore import Patterns
from scopefs.vfs.paths import appearance, parent_of

MIB = 1 << 20

SECRET_FILES = (
    *(".git", ".env", ".env.*", "!.env.example", ".envrc", "secrets.toml"),
    *(".ssh", ".aws", ".kube", ".gnupg", ".netrc", ".npmrc", ".pypirc", ".pgpass"),
    *(".git-credentials", "**/.docker/config.json", "**/.config/gcloud", "**/.config/gh"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "ssh_host_*_key", "*.ppk"),
    *("!id_rsa*.pub", "!id_dsa*.pub", "!id_ecdsa*.pub", "!id_ed25519*.pub"),
)
"""What `open_folder` denies by default."""


class Options(TypedDict, total=False):
    read_only: bool
    hide_hidden_paths: bool
    allowed_extensions: Iterable[str] | None
    deny: Iterable[str]
    respect_gitignore: bool
    max_file_bytes: int
    max_document_bytes: int
    max_scan_bytes: int
    legacy_encoding: str | None


@dataclass(frozen=True, slots=True)
class Rules:
    hide_hidden_paths: bool = False
    allowed_extensions: tuple[str, ...] | None = None
    deny: tuple[str, ...] = ()

    def excludes_folder(self, path: str) -> bool:
        return _excludes_folder(self, path)

    def excludes_file(self, path: str) -> bool:
        return (
            not self.allows_extension(path)
            or self.excludes_folder(parent_of(path))
            or self.excludes_entry(path, is_folder=False)
        )

    def allows_extension(self, path: str) -> bool:
        return self.allowed_extensions is None or _fold(path).endswith(self.allowed_extensions)

    def excludes_entry(self, path: str, *, is_folder: bool) -> bool:
        """Judge the last segment alone."""
        if self.hide_hidden_paths and path.startswith((".", "_"), path.rfind("/") + 1):
            return True
        return bool(self.deny and _compiled(self.deny).verdict(_fold(path), is_folder=is_folder))


@lru_cache(maxsize=4096)
def _excludes_folder(rules: Rules, path: str) -> bool:
    if not path:
        return False
    return _excludes_folder(rules, parent_of(path)) or rules.excludes_entry(path, is_folder=True)


@lru_cache(maxsize=256)
def _compiled(deny: tuple[str, ...]) -> Patterns:
    return Patterns(_fold(pattern).removeprefix("./") for pattern in deny)


def _fold(path: str) -> str:
    """One spelling for all that a forgiving disk would take as the same name."""
    return appearance(path.casefold())


NO_RULES = Rules()


@dataclass(frozen=True, slots=True)
class Limits:
    read_only: bool = False
    respect_gitignore: bool = False
    max_file_bytes: int = MIB
    max_document_bytes: int = 50 * MIB
    max_scan_bytes: int = 32 * MIB
    legacy_encoding: str | None = None

    def narrowed(self, asked: dict[str, Any]) -> "Limits":
        """These limits, changed wherever `asked` is stricter."""
        stricter = {}
        for name, value in asked.items():
            present = getattr(self, name)
            stricter[name] = min(present, value) if name in _SIZES else value or present
        return replace(self, **stricter)

    def within(self, outer: "Limits") -> "Limits":
        """The limits of a mounted scope. How its own files are read stays its own business."""
        return self.narrowed({name: getattr(outer, name) for name in ("read_only", *_SIZES)})


_SWITCHES = {"read_only", "hide_hidden_paths", "respect_gitignore"}
_SIZES = {"max_file_bytes", "max_document_bytes", "max_scan_bytes"}


def parse_options(options: Options) -> tuple[Rules, dict[str, Any]]:
    """Check options, and split them into rules and the limits that were asked for."""
    limits = {name: _checked(name, value) for name, value in options.items()}
    rules = {name: limits.pop(name) for name in Rules.__match_args__ if name in limits}
    return Rules(**rules) if rules else NO_RULES, limits


def _checked(name: str, value: Any) -> Any:
    if name in _SWITCHES:
        if not isinstance(value, bool):
            raise TypeError(f"{name} must be True or False, not {value!r}")
        return value
    if name in _SIZES:
        if isinstance(value, bool) or not isinstance(value, int) or value < 0:
            raise ValueError(f"{name} must be a whole number of bytes, not {value!r}")
        return value
    if name == "deny":
        return texts_of(name, value)
    if name == "allowed_extensions":
        if value is None:
            return None
        return tuple(sorted({f".{_fold(text).lstrip('*.')}" for text in texts_of(name, value)}))
    if name == "legacy_encoding":
        return None if value is None else _legacy_codec(value)
    raise TypeError(
        f"Unknown option {name!r}. The options are: {', '.join(Options.__annotations__)}"
    )


def _legacy_codec(name: str) -> str:
    if "a\n".encode(name) != b"a\n":
        raise ValueError(f"legacy_encoding cannot be {name}. Files with a BOM need no setting.")
    return codecs.lookup(name).name


def texts_of(name: str, value: Iterable[str]) -> tuple[str, ...]:
    """A lone string counts as a list of one, never as its letters."""
    texts = (value,) if isinstance(value, str) else tuple(value)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"{name} must be a list of strings, not {value!r}")
    return texts
