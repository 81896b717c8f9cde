import json

import pytest

import scopefs
from scopefs.tools.plan import MAX_TODO_CHARACTERS, MAX_TODOS

TODO = {"content": "Read the contract", "status": "in_progress"}


@pytest.mark.parametrize("todos", [[], [TODO, {"content": " Reply ", "status": "pending"}]])
def test_the_plan_comes_back_as_json_and_is_in_the_end_event(either_dispatch, todos):
    events = []
    registry = scopefs.Registry([scopefs.plan_tool()], observers=[events.append])
    registry.dispatch("todo_write", {"todos": [TODO]})
    result = either_dispatch(registry, "todo_write", {"todos": todos})
    assert json.loads(result.text) == events[-1].result.content == {"todos": todos}


@pytest.mark.parametrize(
    ("todos", "words"),
    [
        (None, "required"),
        ([{**TODO, "content": " \n"}], "blank"),
        ([{**TODO, "status": "done"}], "completed"),
        ([{"content": "Reply"}], "status"),
        ([{**TODO, "content": "x" * (MAX_TODO_CHARACTERS + 1)}], str(MAX_TODO_CHARACTERS)),
        ([TODO] * (MAX_TODOS + 1), str(MAX_TODOS)),
    ],
)
def test_a_bad_plan_is_refused(todos, words):
    result = scopefs.Registry([scopefs.plan_tool()]).dispatch("todo_write", {"todos": todos})
    assert result.error.code == "invalid_arguments"
    assert words in result.text
