"""Installs every extra at its locked version, and runs the tests. Arguments go to pytest."""

import sys

from environment import LOCK, run_in

arguments = sys.argv[1:] or ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
sys.exit(run_in(".venv", ["-r", LOCK], ["-m", "pytest", *arguments]))
