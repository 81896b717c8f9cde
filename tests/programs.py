"""Finds the outside programs that tests need."""

import os
import shutil

import pytest


def require_program(name, *, also_in=()):
    """The program's path. Without it a contributor's run skips the test, and CI fails."""
    search_path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, also_in)])
    if found := shutil.which(name, path=search_path):
        return found
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed")
