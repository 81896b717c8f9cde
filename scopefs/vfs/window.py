"""Which of a volume's files a scope may see, and under what names.

A *key* is a path within a volume, and a *path* is what the scope calls the same file.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from scopefs.vfs.paths import as_prefix
from scopefs.vfs.policy import NO_RULES, Rules


class Layer(NamedTuple):
    base: str
    """What the scope that set these rules calls the window's root."""
    rules: Rules


@dataclass(frozen=True, slots=True)
class Window:
    """The keys that start with `root` appear as paths that start with `at`."""

    at: str = ""
    root: str = ""
    layers: tuple[Layer, ...] = ()
    covered: tuple[str, ...] = ()
    """Key prefixes that another mount hides."""

    def key_of(self, path: str) -> str:
        return self.root + path[len(self.at) :]

    def path_of(self, key: str) -> str:
        return self.at + key[len(self.root) :]

    def folder_key_of(self, folder: str) -> str:
        """The folder of the volume that holds this window's part of `folder`."""
        return self.key_of(as_prefix(folder)).removesuffix("/")

    def shows_file(self, key: str) -> bool:
        if not key.startswith(self.root) or f"{key}/".startswith(self.covered):
            return False
        for base, rules in self.layers:
            if rules.excludes_file(base + key[len(self.root) :]):
                return False
        return True

    def shows_folder(self, key: str) -> bool:
        prefix = as_prefix(key)
        if not prefix.startswith(self.root) or prefix.startswith(self.covered):
            return False
        below = prefix[len(self.root) :]
        return not any(
            rules.excludes_folder((base + below).removesuffix("/")) for base, rules in self.layers
        )

    def under(self, *layers: Layer) -> "Window":
        added = tuple(layer for layer in layers if layer.rules != NO_RULES)
        return replace(self, layers=self.layers + added)

    def inside(self, prefix: str) -> "Window":
        """This window, as seen from the folder that `prefix` names."""
        below = prefix[len(self.at) :]
        layers = tuple(Layer(base + below, rules) for base, rules in self.layers)
        return Window(self.at[len(prefix) :], self.root + below, layers, self.covered)
