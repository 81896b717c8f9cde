"""Installs scopefs with no extras, and runs the two-tenant example."""

import sys

from environment import LOCK, run_in

sys.exit(run_in(".venv-demo", ["-c", LOCK], ["examples/two_tenants.py"]))
