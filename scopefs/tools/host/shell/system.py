"""What a sandbox sees of the host: programs and what they need to start, all read-only."""

import glob
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# Not all of /usr, because servers are often installed in /usr/src/app or /usr/local/<name>.
_SYSTEM = (
    *("/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *(
        f"{prefix}/{folder}"
        for prefix in ("/usr", "/usr/local")
        for folder in ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
    ),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/ld-musl-*", "/etc/fonts", "/etc/mime.types"),
    *("/etc/python3*", "/etc/java-*", "/etc/R", "/etc/matplotlibrc", "/etc/ImageMagick-*"),
    *("/etc/libreoffice", "/etc/perl", "/etc/papersize"),
)
SYSTEM_SEARCH_PATH = "/usr/local/bin:/usr/bin:/bin"


@dataclass(frozen=True)
class System:
    extra: tuple[Path, ...]
    """The paths that the host adds. Each keeps its place, so that what refers to it still works."""

    @classmethod
    def with_paths(cls, paths: Iterable[str | os.PathLike[str]]) -> "System":
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        given = [Path(os.path.abspath(path)) for path in listed]
        for path in given:
            if os.geteuid() == 0 and not path.stat().st_mode & stat.S_IROTH:
                raise ValueError(
                    f"Commands do not run as root, so all must be able to read {path}."
                )
        needed = [*given, *(part for path in given for part in _base_python(path))]
        spellings = (spelling for path in needed for spelling in (path, path.resolve(strict=True)))
        return cls(tuple(dict.fromkeys(spellings)))

    @property
    def search_path(self) -> str:
        folders = (path if path.name == "bin" else path / "bin" for path in self.extra)
        return ":".join([*(str(f) for f in folders if f.is_dir()), SYSTEM_SEARCH_PATH])

    def shows(self, path: str | Path) -> bool:
        real = Path(path).resolve()
        return any(real.is_relative_to(shown) for shown in (*_system_paths(), *self.extra))

    def mounts(self) -> list[str]:
        """As bubblewrap's options."""
        options = []
        shown: list[Path] = []
        for path in (*_system_paths(), *sorted(self.extra)):
            if any(path.is_relative_to(folder) for folder in shown):
                continue
            options += ["--dir", str(path.parent)]
            if path.is_symlink() and self.shows(path):
                options += ["--symlink", str(path.resolve()), str(path)]
            else:
                options += ["--ro-bind", str(path), str(path)]
            shown.append(path)
        return options


@cache
def _system_paths() -> tuple[Path, ...]:
    found = (Path(path) for pattern in _SYSTEM for path in sorted(glob.glob(pattern)))
    return tuple(path for path in found if path.exists())


def _base_python(path: Path) -> list[Path]:
    """A virtual environment is of no use without the interpreter that it was made from."""
    settings = path / "pyvenv.cfg"
    for line in settings.read_text().splitlines() if settings.is_file() else ():
        key, _, value = line.partition("=")
        if key.strip() == "home":
            programs = Path(value.strip())
            parts = (programs, programs.with_name("lib"))
            return [part for part in parts if part.is_dir() and part not in _system_paths()]
    return []
