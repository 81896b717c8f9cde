import asyncio
import base64
import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend
from deepagents.middleware.summarization import SummarizationMiddleware
from hypothesis import given
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

import scopefs
from scopefs.integrations.deepagents import ScopeBackend
from scopefs.integrations.langchain import retry_malformed_calls
from scopefs.tools import spills
from scopefs.tools.files import workspace
from tests.integrations.frameworks.scripted import ChatModel, LangChain

SAMPLES = Path(__file__).parents[2] / "vfs/formats/samples"
READ = [("read_file", {"file_path": "/a.md"})]
WRITE = [("write_file", {"file_path": "/a.md", "content": "mine"})]
EDIT = [("edit_file", {"file_path": "/a.md", "old_string": "old", "new_string": "new"})]
TREE = ["a.py", ".env", "src/b.py", "src/c.txt", "src/[id].py", "src/x/d.py", ".github/e.py"]


@tool
def report() -> str:
    """Give a result that is too large for the context."""
    return "".join(f"row {number}\n" for number in range(20_000))


class DeepAgent(LangChain):
    def __init__(self, scope):
        backend = ScopeBackend((lambda run: scope(run.context)) if callable(scope) else scope)
        self.agent = create_deep_agent(
            ChatModel(), [report], backend=backend, middleware=[retry_malformed_calls()]
        )


@pytest.fixture
def backend(scope):
    return ScopeBackend(scope)


def test_an_agent_edits_a_file_and_no_other_byte_changes(store):
    files = store.scope("acme")
    files.write("a.md", b"\xef\xbb\xbfone\r\nold\nlast")
    grep = [("grep", {"pattern": "new", "output_mode": "content"})]
    _, read, _, found = DeepAgent(files).run([("ls", "{")], READ, EDIT, grep)
    assert read.content.endswith("\none\nold\nlast")
    assert "2: new" in found.content
    assert files.read("a.md") == b"\xef\xbb\xbfone\r\nnew\nlast"


async def test_runs_of_two_tenants_overlap_without_meeting(store):
    both = threading.Barrier(2, timeout=30)

    def pick(tenant):
        both.wait()
        return store.scope(tenant)

    agent = DeepAgent(pick)
    for tenant in ("acme", "globex"):
        store.scope(tenant).write("a.md", tenant)
    shown = await asyncio.gather(*(agent.arun(READ, context=each) for each in ("acme", "globex")))
    assert [answer.content.split()[-1] for [answer] in shown] == ["acme", "globex"]


def test_a_run_without_a_tenant_is_refused_everything():
    steps = READ, WRITE, EDIT, [("ls", {"path": "/"})], [("glob", {"pattern": "*"})]
    shown = DeepAgent(scopefs.open_store().scope).run(*steps, [("grep", {"pattern": "a"})])
    assert ["no access" in answer.content for answer in shown] == [True] * 6


def test_a_thread_cannot_replace_what_has_changed_since_it_read(scope):
    agent = DeepAgent(lambda _: scope)
    scope.write("a.md", "old")
    agent.run(READ, session="one")
    scope.write("a.md", "theirs")
    assert "has changed" in agent.run(WRITE, session="one")[0].content
    agent.run(READ, WRITE, session="one")
    assert scope.read("a.md") == b"mine"


def test_undoing_a_run_undoes_its_subagents_too():
    files, turn = scopefs.open_store(history=True).scope("acme"), str(uuid.uuid4())
    files.write("a.md", "old")
    script = '[[["write_file", {"file_path": "/b.md", "content": "b"}]]]'
    task = [("task", {"description": script, "subagent_type": "general-purpose"})]
    config = {"configurable": {"thread_id": "one", "run_id": turn}}
    DeepAgent(lambda _: files).agent.invoke({"messages": json.dumps([task, EDIT])}, config)
    assert [change.path for change in files.undo(turn)] == ["a.md", "b.md"]


@pytest.mark.parametrize("policy", [{"read_only": True}, {"allowed_extensions": [".md"]}])
def test_a_large_result_is_kept_for_its_tenant_and_thread_alone(store, policy):
    agent = DeepAgent(lambda tenant: store.scope(tenant, **policy))
    read = [("read_file", {"file_path": "/large_tool_results/call-0-0", "offset": 19_999})]
    grep = [("grep", {"pattern": "row 19999", "path": "/large_tool_results/"})]
    notice, page, found = agent.run([("report", {})], read, grep, context="acme", session="one")
    assert "/large_tool_results/call-0-0" in notice.content
    assert page.content.endswith("row 19999")
    assert found.content == "/large_tool_results/call-0-0"
    assert store.scope("acme").list() == []
    for tenant, session in ("globex", "one"), ("acme", "two"):
        assert "does not exist" in agent.run(read, context=tenant, session=session)[0].content


def test_a_read_only_folder_keeps_offloads_off_the_disk(tmp_path):
    backend = ScopeBackend(scopefs.open_folder(tmp_path, read_only=True))
    assert backend.write("/large_tool_results/1", "kept").error is None
    assert backend.read("/large_tool_results/1").file_data["content"] == "kept"
    assert "read-only" in backend.write("/large_tool_results/../a.md", "x").error
    assert list(tmp_path.iterdir()) == []


def test_summarized_messages_are_added_to_the_history(scope):
    class Brief(ChatModel):
        def reply(self, messages):
            return AIMessage("Noted.")

    backend = ScopeBackend(scope.restrict(read_only=True))
    summarize = SummarizationMiddleware(
        Brief(), backend=backend, trigger=("messages", 3), keep=("messages", 1)
    )
    agent = create_agent(Brief(), middleware=[summarize], checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "one"}}
    for word in ("alpha\r\nand\rmore", "beta\0", "gamma", "delta"):
        agent.invoke({"messages": word}, config)

    @tool
    def count(word: str) -> int:
        """Look from inside the thread."""
        return len(backend.grep(word, "/conversation_history").matches)

    assert [count.invoke(word, config) for word in ("alpha", "beta", "gamma")] == [1, 1, 1]


def test_the_oldest_offloads_make_way(backend, monkeypatch):
    monkeypatch.setattr(spills, "MAX_TENANT_SPILLS", 2)
    for name in "abc":
        backend.write(f"/large_tool_results/{name}", name)
    assert [entry["path"][-1] for entry in backend.ls("/large_tool_results").entries] == ["b", "c"]


@pytest.mark.parametrize("path", [None, "/src", "/src/", "/nowhere"])
@pytest.mark.parametrize(
    "pattern", ["*.py", "/*.py", "**/*.py", "src/**/*.py", "*", ".env", "*.{py,txt}", "[!a].py"]
)
def test_glob_finds_what_the_librarys_own_backend_finds(tmp_path, pattern, path):
    files = scopefs.open_folder(tmp_path, deny=["!.env"])
    files.write_many(dict.fromkeys(TREE, "a.*b\naxb\n"))
    theirs, ours = FilesystemBackend(tmp_path, virtual_mode=True), ScopeBackend(files)
    expected = sorted(match["path"] for match in theirs.glob(pattern, path).matches)
    assert [match["path"] for match in ours.glob(pattern, path).matches] == expected
    assert [match["path"] for match in ours.grep("a.*b", path, pattern).matches] == expected


def test_ls_shows_one_level_of_any_size(scope, backend):
    scope.write_many({f"d/{number:04}": "" for number in range(1200)} | {"d/x/y": ""})
    entries = backend.ls("/d").entries
    assert len(entries) == 1201
    assert entries[-1] == {"path": "/d/x/", "is_dir": True}


@pytest.mark.parametrize("name", ["[id].py", "a*.py", "{a,b}.py"])
def test_grep_takes_one_file_by_its_exact_name(scope, backend, name):
    scope.write_many(dict.fromkeys([name, "i.py", "a.py", f"x/{name}"], "hit"))
    assert backend.grep("hit", f"/{name}").matches == [
        {"path": f"/{name}", "line": 1, "text": "hit"}
    ]


def test_grep_says_when_it_left_something_out(scope, backend):
    scope.write("a.md", "hit\nhit\n")
    assert [backend.grep("hit", max_count=n).truncated for n in (1, 2)] == [True, False]
    assert ScopeBackend(scope.restrict(max_file_bytes=1)).grep("hit").truncated


@given(
    st.lists(st.sampled_from(["", "1\tx", "é [line 1", "y" * 30_000, "é" * 9000]), min_size=1),
    st.integers(1, 30),
)
def test_following_the_windows_gives_every_line_once(scope, backend, lines, limit):
    scope.write("a.md", "\r\n".join(lines) + "\r\n")
    read, offset = [], 0
    while offset is not None:
        window = backend.read("/a.md", offset, limit)
        assert window.start_line == offset + 1
        read += window.file_data["content"].split("\n")
        offset = window.next_offset
    assert read == lines


def test_the_model_is_shown_blank_lines_at_a_windows_end(scope):
    scope.write("a.md", "a\n\n\nb\n")
    [shown] = DeepAgent(scope).run([("read_file", {"file_path": "/a.md", "limit": 3})])
    assert shown.content.split("\n")[1:] == ["a", "", ""]


def test_a_line_too_long_for_a_window_is_cut_and_guards_the_file(scope, backend):
    scope.write("a.md", "x" * 900_000 + "\nnext")
    window = backend.read("/a.md")
    assert window.file_data["content"].endswith("x[The rest of this line is too long to show.]")
    assert backend.read("/a.md", window.next_offset).file_data["content"] == "next"
    assert "only part" in backend.write("/a.md", "short").error


def test_documents_are_read_but_never_overwritten(scope, backend):
    for name in ("comments.pdf", "comments.xlsx"):
        scope.write(name, (SAMPLES / name).read_bytes())
        assert backend.write(f"/{name}", "text").error
        assert scope.read(name) == (SAMPLES / name).read_bytes()
    assert backend.read("/comments.xlsx").file_data["content"].startswith("[sheet")
    sent = backend.read("/comments.pdf").file_data["content"]
    assert base64.b64decode(sent) == scope.read("comments.pdf")


def test_the_policy_holds_in_every_operation(scope):
    scope.write_many({"d/a.md": "hit", "d/secret.md": "hit"})
    backend = ScopeBackend(scope.restrict(deny=["secret.md"]))
    for found in backend.ls("/d").entries, backend.glob("*").matches, backend.grep("hit").matches:
        assert [each["path"] for each in found] == ["/d/a.md"]
    path = "/d/secret.md"
    assert (
        backend.read(path).error == backend.write(path, "").error == backend.grep("h", path).error
    )
    assert backend.edit(path, "hit", "x").error
    assert backend.download_files([path])[0].error == "permission_denied"
    assert backend.upload_files([(path, b"")])[0].error == "permission_denied"
    assert backend.delete("/d").path == "/d"
    assert scope.glob("**") == ["d/secret.md"]


def test_racing_edits_all_land(store):
    files = store.scope("acme")
    files.write("a.md", "".join(f"<{number}>" for number in range(60)))
    with ThreadPoolExecutor(6) as pool:
        done = pool.map(lambda n: ScopeBackend(files).edit("/a.md", f"<{n}>", "x"), range(60))
        assert [result.occurrences for result in done] == [1] * 60
    assert files.read("a.md") == b"x" * 60


def test_a_crash_shows_nothing_of_the_host(scope, backend, monkeypatch):
    def fail(*given, **options):
        raise OSError("/srv/secret")

    monkeypatch.setattr(type(scope.tree.home.volume), "read", fail)
    assert "secret" not in backend.read("/a.md").error


def test_an_operation_has_a_time_limit(scope, backend, monkeypatch):
    monkeypatch.setattr(workspace, "FILE_TOOL_SECONDS", 1e-9)
    assert backend.write("/a.md", "late").error
    assert scope.list() == []
