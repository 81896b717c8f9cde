"""Fetches corpora from Debian and programs from conda-forge, once, into `.cache/`.

SCOPEFS_CORPORA may name a folder into which the Debian packages were unpacked already.
"""

import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache"

LINUX_DOCS = "linux-doc-6.1"
PYTHON_DOCS = "python3.11-doc"


def corpus_folder(package):
    sources = f"usr/share/doc/{package.removesuffix('-doc')}/html/_sources"
    if given := os.environ.get("SCOPEFS_CORPORA"):
        return Path(given, sources).resolve(strict=True)
    folder = CACHE / "corpora" / package
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            subprocess.run(["apt-get", "download", "-qq", package], cwd=scratch, check=True)
            subprocess.run(["dpkg", "-x", *Path(scratch).glob("*.deb"), scratch], check=True)
            Path(scratch, sources).rename(folder)
    return folder


@cache
def corpus(package):
    """Each file's text, by path."""
    folder = corpus_folder(package)
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes().decode() for file in files}


@cache
def prose(package):
    """A corpus as one ASCII text, to cut files of exact sizes from."""
    return "".join(corpus(package).values()).encode("ascii", "ignore").decode()


def put_on_path(program, package):
    if shutil.which(program):
        return
    prefix = CACHE / "conda" / program
    if not (prefix / "bin" / program).exists():
        if not shutil.which("micromamba"):
            raise RuntimeError(f"Put {program} on PATH, or install micromamba to have it fetched.")
        create = ["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", package]
        subprocess.run(create, check=True)
    os.environ["PATH"] += f"{os.pathsep}{prefix / 'bin'}"
