import pytest

import scopefs
from scopefs.tools.host import Credentials, Secret, ShellLimits
from tests.tools.host.processes import is_running

TOKEN = "dummy-it's-$9f8e7d6c"
CREDENTIALS = Credentials(
    {
        "acme": {"api": TOKEN, "web": Secret("dummy-web", hosts=["example.com"])},
        "other": {"theirs": "dummy-theirs"},
    }
)


def bound(variable="TOKEN", name="api"):
    bindings = [{"variable": variable, "name": name}]
    return {"credentials": CREDENTIALS, "arguments": {"credentials": bindings}}


@pytest.mark.parametrize("sandbox", [True, False])
def test_a_command_holds_the_secret_and_nobody_is_shown_it(run, scope, sandbox):
    events, listed = [], []
    result = run(
        scope,
        'echo ${#TOKEN} $TOKEN >&2; printf %s "${TOKEN:0:9}"; sleep 0.3; echo "${TOKEN:9}"',
        context=scopefs.ToolContext(observer=events.append),
        meanwhile=lambda: listed.append(is_running("9f8e7d6c")),
        sandbox=sandbox,
        operators=True,
        **bound(),
    )
    assert result.content["stdout"] == "[secret:api]\n"
    assert result.content["stderr"] == f"{len(TOKEN)} [secret:api]\n"
    assert "dummy" not in repr(events)
    assert listed == [False]


def test_cutting_the_output_does_not_show_part_of_a_secret(run, scope):
    limits = ShellLimits(output_bytes=30)
    assert "dummy" not in run(scope, "echo abcdef $TOKEN; seq 99", limits=limits, **bound()).text
    stopped = run(scope, 'printf "so far %s" "${TOKEN:0:9}"; sleep 20', timeout=3, **bound())
    assert stopped.text.endswith("so far ")


def test_a_file_that_holds_the_secret_is_not_stored(run, scope, files):
    result = run(scope, 'env > env.txt; touch "$TOKEN"; echo fine > ok.txt', **bound())
    assert [entry["path"] for entry in result.content["refused"]] == ["[secret:api]", "env.txt"]
    assert files(scope) == {"ok.txt": "fine\n"}


@pytest.mark.parametrize(
    ("variable", "name", "code"),
    [
        ("TOKEN", "theirs", "not_found"),
        ("TOKEN", "web", "denied"),
        ("PATH", "api", "invalid_arguments"),
        ("LD_PRELOAD", "api", "invalid_arguments"),
        ("A; touch b", "api", "invalid_arguments"),
    ],
)
def test_a_binding_that_is_refused_runs_nothing(run, scope, variable, name, code):
    assert run(scope, "touch a", **bound(variable, name)).error.code == code
    assert scope.list() == []
