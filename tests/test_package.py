"""What a user installs and imports."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import scopefs
from tests.programs import require_program

ROOT = Path(__file__).parent.parent
ONLY_WHEN_USED = {
    *(
        "anthropic",
        "asyncio",
        "botocore",
        "fsspec",
        "google",
        "httpx",
        "jsonschema",
        "mcp",
        "numpy",
    ),
    *("langchain_core", "openai", "opentelemetry", "psycopg", "sqlalchemy", "scopefs.tools.host"),
    *("regex", "wcmatch"),
}


def test_the_public_names_are_those_of_the_reference():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    listed = reference.partition("## Public names")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"`(\w+)`", listed)) == sorted(scopefs.__all__)
    assert all(hasattr(scopefs, name) for name in scopefs.__all__)


@pytest.mark.parametrize("work", ["import scopefs", "import scopefs.cli as c; c.run(['--help'])"])
def test_no_sdk_or_database_library_is_imported_before_it_is_used(work):
    script = f"{work}\nimport sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1]
    assert "scopefs" in loaded.split()
    assert ONLY_WHEN_USED & set(loaded.split()) == set()


MISSING_EXTRA = """
import scopefs
try:
    scopefs.open_store("s3://bucket/prefix")
except ModuleNotFoundError as error:
    print(error)
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_with_no_extras_an_installed_copy_runs_the_readme(source, tmp_path):
    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    uv, python = require_program("uv"), tmp_path / "env" / "bin" / "python"
    if source == "wheel":
        run(uv, "build", "-q", "--wheel", "-o", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    run(uv, "venv", "-q", "-p", sys.executable, "env")
    run(uv, "pip", "install", "-q", "-p", python, "-c", ROOT / "requirements.lock", package)

    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1]
    assert "Refunds take 14 days." in run(python, "-c", example)
    assert run(python.with_name("scopefs"), "tenants", "sqlite:///files.db") == "acme\n"
    assert "scopefs[s3]" in run(python, "-c", MISSING_EXTRA)
    assert list(tmp_path.glob("env/lib/*/site-packages/scopefs/py.typed"))
