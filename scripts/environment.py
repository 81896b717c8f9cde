"""Runs a command in a virtual environment of the checkout's own, made with nothing but Python."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LOCK = "requirements.lock"
OLDEST_PYTHON = (3, 11)


def run_in(name: str, requirements: list[str], arguments: list[str]) -> int:
    """Run `python arguments` in the folder `name`, once it holds scopefs and `requirements`."""
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("scopefs needs Python 3.11 or newer.")
    programs = ROOT / name / ("Scripts" if os.name == "nt" else "bin")
    python = str(programs / "python")
    stamp = ROOT / name / "installed"
    wanted = _fingerprint(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Setting up {name} ...", file=sys.stderr, flush=True)
        if not programs.exists():
            venv.create(ROOT / name, with_pip=True, symlinks=os.name != "nt")
        _run([python, "-m", "pip", "install", "-qq", "--disable-pip-version-check", "uv"])
        _run([python, "-m", "uv", "pip", "install", "-q", "-p", python, "-e", ".", *requirements])
        stamp.write_text(wanted)
    path = os.pathsep.join([str(programs), os.environ.get("PATH", "")])
    # The tests start many interpreters, which are slow without cached bytecode.
    variables = {**os.environ, "PATH": path, "PYTHONDONTWRITEBYTECODE": ""}
    return subprocess.call([python, *arguments], cwd=ROOT, env=variables)


def _fingerprint(requirements: list[str]) -> str:
    files = [(ROOT / name).read_bytes() for name in (LOCK, "pyproject.toml")]
    return hashlib.sha256(repr((files, requirements)).encode()).hexdigest()


def _run(command: list[str]) -> None:
    if code := subprocess.call(command, cwd=ROOT):
        sys.exit(code)
