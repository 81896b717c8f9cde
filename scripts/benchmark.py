"""Installs every extra and the peers, and runs the benchmarks.

python scripts/benchmark.py [-k WORDS]     the goals, against the peers; arguments go to pytest
python scripts/benchmark.py interfaces     every tool by interface, backend and shape of files
python scripts/benchmark.py soak [--help]  many tenants and processes, with kills and a restart
python scripts/benchmark.py comparison     what racing edits and odd files do to each library
"""

import sys

from environment import LOCK, run_in

match sys.argv[1:]:
    case ["interfaces" | "soak" | "comparison" as program, *options]:
        arguments = ["-m", f"benchmarks.{program}", *options]
    case options:
        arguments = ["-m", "pytest", "-o", "testpaths=benchmarks", "--benchmark-quiet", *options]
sys.exit(run_in(".venv-bench", ["-r", LOCK, "agent-vfs==0.2.0"], arguments))
