"""A program that runs on the host itself, with the host's rights."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from scopefs.tools.host.processes.running import Program

WARDEN = str(Path(__file__).with_name("warden.py"))
WARDEN_SECONDS = 5.0


class Unconfined(Program):
    def __init__(self, command: Sequence[str], environment: Mapping[str, str], folder: str) -> None:
        super().__init__([sys.executable, "-I", "-S", WARDEN, *command], environment, folder)

    def end(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(WARDEN_SECONDS)
        except subprocess.TimeoutExpired:  # It waits for a child that it has no right to end.
            self.process.kill()
            self.process.wait()
