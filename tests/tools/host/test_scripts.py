import json
import shlex

import pytest

import scopefs
from scopefs.tools.host import Credentials, script_tools
from tests.tools.host.processes import unique_sleep, wait_until_gone

PARAMETERS = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "context": {"type": "integer"}},
    "required": ["city"],
}
ECHO = 'cp "$TOOL_ARGS_PATH" "$TOOL_RESULT_PATH"'


def add(folder, file, body="", config=None, **spec):
    spec = {"name": file, "description": "Does a thing.", **spec}
    config = config or f"printf %s {shlex.quote(json.dumps(spec))}"
    (folder / file).write_text(
        f'#!/bin/sh\nif [ "$1" = --config ]; then {config}; exit; fi\n{body}'
    )
    (folder / file).chmod(0o755)


@pytest.fixture
def call(tmp_path):
    def call(body, arguments=None, context=None, parameters=None, **options):
        add(tmp_path, "thing", body, **({"parameters": parameters} if parameters else {}))
        tools = scopefs.Registry(script_tools(tmp_path, **options))
        return tools.dispatch("script_thing", arguments, context)

    return call


def test_each_executable_becomes_an_extended_tool(tmp_path):
    add(tmp_path, "weather.sh", name="weather", parameters=PARAMETERS, safety="read_only")
    (tmp_path / "README.md").write_text("Not a script.")
    (tmp_path / "lib").mkdir()
    [tool] = script_tools(tmp_path)
    assert (tool.name, tool.group, tool.safety) == ("script_weather", "extended", "read_only")
    assert (tool.description, tool.schema()) == ("Does a thing.", PARAMETERS)


def test_arguments_are_checked_and_passed_as_data(call):
    arguments = {"city": "Zürich'; $(ls)", "context": "3"}
    assert call(ECHO, arguments, parameters=PARAMETERS).content == {**arguments, "context": 3}
    assert call(ECHO, {}, parameters=PARAMETERS).error.code == "invalid_arguments"


def test_a_result_may_be_plain_text_and_what_is_printed_is_the_hosts(call):
    events = []
    body = 'echo working; printf Sunny > "$TOOL_RESULT_PATH"'
    result = call(body, context=scopefs.ToolContext(observer=events.append))
    assert (result.text, result.details["stdout"]) == ("Sunny", "working\n")
    assert [event.text for event in events if event.kind == "progress"] == ["working\n"]


def test_the_environment_is_clean(call, monkeypatch):
    monkeypatch.setenv("REGION", "north")
    shown = call('env > "$TOOL_RESULT_PATH"', variables=["REGION"]).text
    names = {line.partition("=")[0] for line in shown.splitlines()}
    assert names - {"PWD", "SHLVL", "_"} == {
        *("PATH", "HOME", "TMPDIR", "LANG", "REGION", "TOOL_ARGS_PATH", "TOOL_RESULT_PATH")
    }


def test_a_failure_shows_the_model_the_result_file_and_no_host_path(call, tmp_path):
    result = call('echo "$0 broke" >&2; echo No such city. > "$TOOL_RESULT_PATH"; exit 2')
    assert result.error.code == "tool_failed"
    assert "exit code 2" in result.text
    assert result.text.endswith("No such city.")
    assert str(tmp_path) not in result.text
    assert str(tmp_path) in str(result.error)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("true", "tool_failed"),
        ('mkfifo "$TOOL_RESULT_PATH"', "tool_failed"),
        ('head -c 2000000 /dev/zero > "$TOOL_RESULT_PATH"', "too_large"),
    ],
)
def test_a_result_that_is_missing_or_too_large_is_an_error(call, body, code):
    assert call(body).error.code == code


def test_the_time_limit_ends_every_child(call):
    sleep = unique_sleep()
    result = call(f"(setsid {sleep} &); trap '' TERM; {sleep}", timeout=2)
    assert result.error.code == "timeout"
    assert "it changed anything is unknown" in result.text
    wait_until_gone(sleep)


def test_broken_scripts_are_logged_and_left_out(tmp_path, caplog):
    add(tmp_path, "good", ECHO)
    add(tmp_path, "same-name", name="good")
    add(tmp_path, "fails", config="false")
    add(tmp_path, "hangs", config=unique_sleep())
    add(tmp_path, "not-json", config="echo hello")
    add(tmp_path, "bad-name", name="two words")
    add(tmp_path, "bad-schema", parameters={"type": "object", "properties": {"a": {"type": 1}}})
    (tmp_path / "no-interpreter").write_text("#!/nowhere/python\n")
    (tmp_path / "no-interpreter").chmod(0o755)
    assert [tool.name for tool in script_tools(tmp_path, timeout=2)] == ["script_good"]
    left_out = {record.args[0].name for record in caplog.records}
    assert left_out == {path.name for path in tmp_path.iterdir()} - {"good"}


def test_a_credential_is_bound_to_a_variable_and_masked(call):
    body = 'echo "$KEY" >&2; echo "[\\"$KEY\\", $(cat "$TOOL_ARGS_PATH")]" > "$TOOL_RESULT_PATH"'
    arguments = {"credentials": [{"variable": "KEY", "name": "api"}]}
    credentials = Credentials({"acme": {"api": "dummy-value"}})
    result = call(body, arguments, scopefs.ToolContext(tenant="acme"), credentials=credentials)
    assert result.content == ["[secret:api]", {}]
    assert result.details["stderr"] == "[secret:api]\n"
    assert call(body, arguments, credentials=credentials).error.code == "denied"
