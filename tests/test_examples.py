"""The examples run, with their scripts and with real SDK clients against a loopback server."""

import asyncio
import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from fastapi.testclient import TestClient
from nbclient import NotebookClient

from tests.servers.models import Reply, model_server

EXAMPLES = Path(__file__).parent.parent / "examples"
SCRIPTED = "scripted, not a real model"
ACME, GLOBEX = ({"Authorization": f"Bearer {token}"} for token in ("first", "second"))
ADDRESSES = ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL")


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module


@pytest.fixture
def model(monkeypatch):
    with model_server() as server:
        for name in ADDRESSES:
            monkeypatch.setenv(name, server.url)
        monkeypatch.setenv("MODEL", "loopback")
        yield server


@pytest.fixture
def service(example, monkeypatch, tmp_path):
    monkeypatch.setenv("TOKENS", json.dumps({"first": "acme", "second": "globex"}))
    monkeypatch.setenv("STORE", f"sqlite:///{tmp_path / 'files.db'}")
    with TestClient(example("service").app) as client:
        yield client


def test_the_assistant_cites_lines_that_hold_what_it_quotes():
    command = [sys.executable, EXAMPLES / "docs_assistant.py"]
    label, *quotes = subprocess.check_output(command, text=True).splitlines()
    assert (label, len(quotes)) == (f"[{SCRIPTED}]", 3)
    for quote in quotes:
        snippet, path, line = re.fullmatch(r"(.*) \((.+):(\d+)\)", quote).groups()
        cited = (EXAMPLES.parent / "docs" / path).read_text("utf-8").split("\n")[int(line) - 1]
        assert re.search(r"\w+", snippet)[0] in cited


@pytest.mark.parametrize("key", ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"])
def test_with_a_key_the_assistant_asks_that_maker_and_can_only_read(
    key, example, model, monkeypatch, tmp_path
):
    monkeypatch.setenv(key, "test")
    (tmp_path / "a.md").write_text("Refunds take 14 days.")
    calls = [("grep", {"pattern": "Refunds"}), ("delete_file", {"path": "a.md"})]
    model.play(Reply(calls), Reply(text="14 days (a.md:1)"))
    answer = asyncio.run(example("docs_assistant").answer("How long?", tmp_path))
    assert answer == ("loopback", "14 days (a.md:1)")
    assert model.answers[0] == ("a.md:1:Refunds take 14 days.", False)
    assert (tmp_path / "a.md").exists()


def test_the_service_keeps_customers_apart(service):
    service.put("/files/d/terms.md", content="Refunds take 14 days.", headers=ACME)
    listings = [service.get("/files", headers=who).json() for who in (ACME, GLOBEX)]
    assert listings == [{"d/terms.md": 21}, {}]
    answers = [
        service.post("/ask", content="Refund?", headers=who).json() for who in (ACME, GLOBEX)
    ]
    assert answers == [
        {"model": SCRIPTED, "text": "Refunds take 14 days. (d/terms.md:1)"},
        {"model": SCRIPTED, "text": "The files say nothing about that."},
    ]


def test_the_service_refuses_strangers_bad_paths_and_large_uploads(service):
    def status(path, content, headers):
        return service.put(f"/files/{path}", content=content, headers=headers).status_code

    assert status("a", b"", {}) == status("a", b"", {"Authorization": "Bearer third"}) == 401
    assert status("..%2Fglobex%2Fa", b"", ACME) == 400
    assert status("a", (bytes(1 << 20) for _ in range(11)), ACME) == 413
    assert service.post("/ask", content="?" * 10_000, headers=ACME).status_code == 413
    assert service.get("/files", headers=ACME).json() == {}


def test_with_a_key_the_services_agent_works_on_the_callers_files(service, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    model.play(Reply([("write_file", {"path": "a.md", "content": "hi"})]))
    answer = service.post("/ask", content="Write a note.", headers=GLOBEX).json()
    assert answer == {"model": "loopback", "text": "Done."}
    listings = [service.get("/files", headers=who).json() for who in (ACME, GLOBEX)]
    assert listings == [{}, {"a.md": 2}]


def shown_by_notebook():
    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    NotebookClient(notebook, resources={"metadata": {"path": EXAMPLES}}).execute()
    outputs = (cell.outputs[-1] for cell in cells)
    return [
        each.get("text") or BeautifulSoup(each.data["text/html"], "html.parser").text
        for each in outputs
    ]


def test_the_notebook_shows_each_step():
    tree, plan, hits, diff, undone, answer, changed, totals = shown_by_notebook()
    assert "refunds.md" in tree and "☐ Make it 30 days" in plan
    assert "+Ask for a refund within 30 days." in diff
    assert hits.count("14 days") == undone.count("14 days") == changed.count("30 days") == 2
    assert answer.startswith(f"[{SCRIPTED}]\nMade 1 replacement")
    assert "sencha,150" in totals


def test_with_a_key_the_notebook_asks_a_model(model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test")
    edit = {"path": "site/faq.md", "old_string": "14", "new_string": "31"}
    model.play(Reply([("edit_file", edit)]))
    *_, answer, changed, _ = shown_by_notebook()
    assert answer == "[loopback]\nDone.\n"
    assert "31 days" in changed
