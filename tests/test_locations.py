import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scopefs
from tests.agent import Agent
from tests.programs import require_program


def make(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def test_each_memory_store_is_new():
    scopefs.open_store("memory://").scope("a").write("a", "")
    assert scopefs.open_store("memory://").tenants() == scopefs.open_store().tenants() == []


def test_a_directory_holds_files_unchanged_under_the_encoded_tenant(tmp_path):
    root = tmp_path / "new store"
    scopefs.open_store(root).scope("Acme/é").write("d/a", b"\r\n")
    assert (root / "%41cme%2F%C3%A9" / "d" / "a").read_bytes() == b"\r\n"
    make(root, {"other/b": "by hand"})
    assert scopefs.open_store(root.as_uri()).scope("other").read("b") == b"by hand"


@pytest.mark.parametrize(
    "location",
    ["mysql://host/db", "sqlit:///a.db", "redis:/x", "", " sqlite:///a", "my_db://a", ":memory:"],
)
def test_an_unknown_scheme_is_never_a_path(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="location"):
        scopefs.open_store(location)
    assert list(tmp_path.iterdir()) == []


def test_a_driver_with_an_underscore_in_its_name_is_no_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="database"):
        scopefs.open_folder("postgresql+psycopg_async://user:dummy@127.0.0.1:1/db")


def test_an_unknown_setting_raises(tmp_path):
    with pytest.raises(TypeError, match="read_only"):
        scopefs.open_store(read_only=True)
    with pytest.raises(TypeError, match="readonly"):
        scopefs.open_folder(tmp_path, readonly=True)


class TestOpenFolder:
    def test_a_missing_folder_and_a_stores_root_are_refused(self, tmp_path):
        with pytest.raises(FileNotFoundError):
            scopefs.open_folder(tmp_path / "missing")
        scopefs.open_store(tmp_path / "store")
        with pytest.raises(ValueError, match="root of a store"):
            scopefs.open_folder(tmp_path / "store")

    def test_the_file_of_an_open_sqlite_store_is_left_out(self, tmp_path):
        make(tmp_path, {"a.md": ""})
        with scopefs.open_store(f"sqlite:///{tmp_path}/[all] files.db") as store:
            store.scope("acme").write("secret.md", "")
            assert scopefs.open_folder(tmp_path).glob("**") == ["a.md"]

    def test_reading_creates_nothing(self, tmp_path):
        make(tmp_path, {"a.md": "walrus"})
        files = scopefs.open_folder(tmp_path)
        assert all([files.read("a.md"), files.list(), files.grep("w"), files.search("walrus")])
        assert [path.name for path in tmp_path.iterdir()] == ["a.md"]

    def test_the_folders_own_absolute_path_is_understood(self, tmp_path):
        make(tmp_path, {"d/a.md": "x"})
        agent = Agent(scopefs.open_folder(tmp_path))
        assert agent.ok("read_file", path=str(tmp_path / "d/a.md")).content["path"] == "d/a.md"
        assert agent.listed(path=str(tmp_path)) == agent.scope.glob(f"{tmp_path}/d/*") == ["d/a.md"]

    def test_secrets_are_denied_and_patterns_add_or_lift(self, tmp_path):
        secrets = [".git/config", ".env", "a/.env.local", ".envrc", ".ssh/config", ".aws/config"]
        secrets += [".kube/config", ".gnupg/a", ".netrc", ".npmrc", ".pypirc", ".git-credentials"]
        secrets += ["keys/id_rsa", "id_ed25519", ".streamlit/secrets.toml", "b/.ENV"]
        make(tmp_path, dict.fromkeys([*secrets, ".env.example", "a.md"], ""))
        assert scopefs.open_folder(tmp_path).glob("**") == [".env.example", "a.md"]
        files = scopefs.open_folder(tmp_path, deny=["*.md", "!.npmrc"])
        assert files.glob("**") == [".env.example", ".npmrc"]

    def test_ignored_files_are_out_of_sight_but_can_be_used_by_name(self, tmp_path):
        make(tmp_path, {".gitignore": "build/\r\n*.log\r\n", "d/.gitignore": "!keep.log"})
        make(tmp_path, dict.fromkeys(["d/a", "d/keep.log", "d/x.log", "d/build/o"], "walrus"))
        agent = Agent(scopefs.open_folder(tmp_path))
        assert agent.listed(path="d") == ["d/.gitignore", "d/a", "d/keep.log"]
        assert [match.path for match in agent.scope.grep("walrus")] == ["d/a", "d/keep.log"]
        assert sorted(hit.path for hit in agent.scope.search("walrus")) == ["d/a", "d/keep.log"]
        agent.ok("edit_file", path="d/build/o", old_string="walrus", new_string="seal")
        assert "Left 2 files" in agent.ok("move_file", source="d", destination="e").text
        assert (tmp_path / "d/x.log").exists()
        assert len(scopefs.open_folder(tmp_path, respect_gitignore=False).list()) == 6

    def test_a_change_to_the_ignore_file_shows_at_once(self, tmp_path):
        make(tmp_path, {".gitignore": "d", "d/a": "", "e/b": ""})
        files = scopefs.open_folder(tmp_path)
        assert files.glob("*/*") == ["e/b"]
        make(tmp_path, {".gitignore": "e"})
        assert files.glob("*/*") == ["d/a"]

    @settings(max_examples=60)
    @given(
        lines=st.lists(
            st.from_regex(
                r"!?/?((a|b|\*|\*\*|[?]|\[ab\]|\*\.x)/){0,2}(a|b|\*|\*\*|\*\.x)/?", fullmatch=True
            ),
            max_size=4,
        )
    )
    def test_git_ignores_the_same_files(self, tmp_path, lines):
        git = [require_program("git"), "-C", tmp_path, "-c", "core.excludesFile="]
        paths = ["c.x", "a/a", "a/b/a", "a/b/c.x", "b/a/b", "b/b", "c/a/b/a"]
        make(tmp_path, {**dict.fromkeys(paths, ""), ".gitignore": "\n".join(lines)})
        subprocess.run([*git, "init", "-q"], check=True)
        kept = subprocess.check_output([*git, "ls-files", "-o", "--exclude-standard"], text=True)
        assert scopefs.open_folder(tmp_path).glob("**") == kept.split()
