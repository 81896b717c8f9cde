import pytest

import scopefs
from scopefs.tools.host import shell_tool
from tests.programs import require_program


@pytest.fixture
def run():
    """Runs one command on a scope. `meanwhile` is called when the command first prints."""
    require_program("bwrap")

    def run(scope, command, *, meanwhile=None, context=None, arguments=None, **options):
        pending = [meanwhile] if meanwhile else []

        def observe(event):
            if event.kind == "progress" and pending:
                pending.pop()()

        tools = scopefs.Registry([shell_tool(scope, **options)], observers=[observe])
        return tools.dispatch("shell_exec", {"command": command, **(arguments or {})}, context)

    return run


@pytest.fixture
def files():
    return lambda scope: {file.path: scope.read(file.path).decode() for file in scope.list()}
