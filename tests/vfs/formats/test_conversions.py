"""A converter that hangs or crashes costs one document, and leaves no process behind."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import scopefs
from scopefs.vfs.formats import conversions, worker
from scopefs.vfs.formats.conversions import CONVERSIONS
from tests.vfs.formats.files import SAMPLES, caller, lines_of, sample

# The real worker, whose PDF reader obeys a file that starts with an order.
UNRELIABLE = """
import os, sys, time
sys.path += sys.argv[2:]
from scopefs.vfs.formats.readers import pdf, serving
real = pdf.lines
def lines(data):
    order, _, argument = data.decode("latin-1").removeprefix("%PDF ").partition(" ")
    if order == "crash":
        os.abort()
    if order == "swell":
        return [str(len(bytes(4 << 30)))]
    if order == "babble":
        return iter(lambda: "x" * 1_000_000, None)
    if order == "wait":
        with open(argument + ".log", "a") as log:
            print(os.getpid(), file=log)
        while not os.path.exists(argument):
            time.sleep(0.01)
        return ["worth the wait"]
    return real(data)
pdf.lines = lines
serving.serve(int(sys.argv[1]))
"""


@pytest.fixture(scope="module", autouse=True)
def unreliable_reader():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(worker, "_PROGRAM", UNRELIABLE)
        CONVERSIONS.stop_workers()
        yield
    CONVERSIONS.stop_workers()


class Gate:
    """A document whose conversion lasts until `open` is called."""

    def __init__(self, path):
        self.document = f"%PDF wait {path}"
        self.open = path.touch
        self._log = path.with_suffix(".log")

    def workers(self):
        return list(map(int, self._log.read_text().split())) if self._log.exists() else []

    def is_set(self):
        return bool(self.workers())


@pytest.fixture
def gate(tmp_path):
    made = Gate(tmp_path / "gate")
    yield made
    made.open()


def eventually(condition):
    give_up_at = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < give_up_at
        time.sleep(0.02)


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] in (b"", b"Z")


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        ("crash", "crashed its reader"),
        ("babble", "characters of text"),
        pytest.param(
            "swell", "memory", marks=pytest.mark.skipif(sys.platform != "linux", reason="rlimit")
        ),
    ],
)
def test_a_runaway_reader_costs_only_its_document(scope, order, cause):
    scope.write_many({"a.pdf": f"%PDF {order}", "b.pdf": sample("contract.pdf")})
    with pytest.raises(scopefs.NotText, match=cause):
        scope.read_page("a.pdf")
    assert "Supply agreement" in lines_of(scope, "b.pdf")


def test_a_reader_that_hangs_is_stopped_and_not_tried_again(scope, gate, monkeypatch):
    scope.write_many({"a.pdf": gate.document, "b.pdf": sample("contract.pdf")})
    scope.read_page("b.pdf")
    monkeypatch.setattr(worker, "CONVERSION_SECONDS", 1)
    for _ in range(2):
        with pytest.raises(scopefs.NotText, match="seconds to convert"):
            scope.read_page("a.pdf")
    [pid] = gate.workers()
    assert has_ended(pid)


def test_a_conversion_outlives_its_call_and_serves_the_next(scope, gate):
    scope.write("a.pdf", gate.document)
    call = caller(scope)
    cancelled = call("read_file", scopefs.ToolContext(cancellation=gate), path="a.pdf")
    late = call("read_file", scopefs.ToolContext(deadline=time.monotonic() + 0.1), path="a.pdf")
    assert (cancelled.error.code, late.error.code) == ("cancelled", "timeout")
    gate.open()
    assert call("read_file", path="a.pdf").text == "1\tworth the wait"
    assert len(gate.workers()) == 1


def test_grep_and_search_go_past_a_slow_document_and_come_back_to_it(scope, gate, monkeypatch):
    monkeypatch.setattr(conversions, "PATIENCE_SECONDS", 0.1)
    scope.write_many({"a.pdf": gate.document, "b.md": "worth a look"})
    call = caller(scope)
    found = call("grep", pattern="worth").content
    assert (found["matches"], found["skipped"]) == (["b.md:1:worth a look"], ["a.pdf"])
    assert call("search", query="worth").content["paths"] == ["b.md"]
    gate.open()
    eventually(lambda: "a.pdf" in call("search", query="worth").content["paths"])
    assert call("grep", pattern="wait").content["matches"] == ["a.pdf:1:worth the wait"]


def test_a_worker_that_cannot_start_is_not_held_against_the_document(scope, monkeypatch):
    scope.write("a.pdf", sample("contract.pdf"))
    CONVERSIONS.stop_workers()
    with monkeypatch.context() as patch:
        patch.setattr(worker, "_PROGRAM", "raise SystemExit")
        assert "did not start" in caller(scope)("read_file", path="a.pdf").text
    assert "Supply agreement" in lines_of(scope, "a.pdf")


def test_one_worker_serves_many_documents_and_leaves_when_idle(scope, gate, monkeypatch):
    gate.open()
    for name in ("a.pdf", "b.pdf", "c.pdf"):
        if name == "c.pdf":
            monkeypatch.setattr(worker, "IDLE_SECONDS", 0.05)
        scope.write(name, gate.document)
        scope.read_page(name)
    [pid] = set(gate.workers())
    eventually(lambda: has_ended(pid))


def test_many_threads_each_get_their_own_document(scope):
    names = {f"{number}.pdf": ["contract.pdf", "form.pdf"][number % 2] for number in range(16)}
    scope.write_many({path: sample(name) + path.encode() for path, name in names.items()})
    with ThreadPoolExecutor(8) as threads:
        texts = list(threads.map(lambda path: lines_of(scope, path), names))
    assert ["Harrogate" in text for text in texts] == [False, True] * 8


FORKING_HOST = f"""
import os, warnings, scopefs
warnings.filterwarnings("ignore", "This process .* is multi-threaded")
files = scopefs.open_folder({str(SAMPLES)!r})
files.read_page("form.pdf")
child = os.fork()
assert "Supply" in files.read_page("contract.pdf").content
if child:
    assert os.waitpid(child, 0)[1] == 0
    assert "Refunds" in files.read_page("contract.docx").content
"""


def test_a_forked_child_has_workers_of_its_own_and_needs_no_main_guard(tmp_path):
    (tmp_path / "host.py").write_text(FORKING_HOST)
    host = subprocess.run([sys.executable, tmp_path / "host.py"], capture_output=True, text=True)
    assert (host.returncode, host.stderr) == (0, "")


def test_a_module_in_the_working_folder_is_not_run_by_a_worker(scope, tmp_path, monkeypatch):
    (tmp_path / "defusedxml.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    CONVERSIONS.stop_workers()
    scope.write("a.xlsx", sample("orders.xlsx"))
    assert lines_of(scope, "a.xlsx")[0] == "[sheet Orders]"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_busy_worker_ends_with_its_host(gate, ending):
    program = f"""
import signal, scopefs
from scopefs.vfs.formats import worker
signal.signal(signal.SIGINT, signal.default_int_handler)
worker._PROGRAM = {UNRELIABLE!r}
files = scopefs.open_store().scope("acme")
files.write("a.pdf", {gate.document!r})
files.read_page("a.pdf")
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.DEVNULL) as host:
        eventually(gate.is_set)
        os.kill(host.pid, ending)
    eventually(lambda: has_ended(gate.workers()[0]))
