"""The manual's own backend passes the suite, run as the manual says."""

import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/backends/custom.md"


def test_the_manuals_backend_is_short_and_passes_the_contract(tmp_path):
    backend, suite = re.findall(r"^```python\n(.*?)^```$", PAGE.read_text("utf-8"), re.S | re.M)
    assert len(backend.splitlines()) < 80
    (tmp_path / "test_mine.py").write_text(backend + suite)
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "test_mine.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
