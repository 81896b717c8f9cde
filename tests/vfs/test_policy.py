import pytest

import scopefs
from tests.agent import Agent, contents_of

EXCLUSIONS = [
    ({"hide_hidden_paths": True}, ".env.md"),
    ({"hide_hidden_paths": True}, "docs/_vault/plan.md"),
    ({"allowed_extensions": ["MD"]}, "docs/plan.pem"),
    ({"deny": ["vault/"]}, "docs/Vault/.plan.md"),
    ({"deny": ["/docs/*.md", "!open.md"]}, "docs/plan.md"),
]


@pytest.mark.parametrize(("options", "secret"), EXCLUSIONS)
def test_an_excluded_file_is_missing_from_every_answer(store, options, secret):
    agent = Agent(store.scope("acme", **options))
    store.scope("acme").write_many({"docs/open.md": "walrus", secret: "walrus"})
    Agent(store.scope("acme")).ok("search", query="walrus")  # The caches hold the file now.
    assert agent.listed() == ["docs/open.md"]
    assert agent.ok("list_files", path="docs", max_depth=1).content["directories"] == []
    assert agent.ok("glob", pattern="**").content["paths"] == ["docs/open.md"]
    assert agent.ok("grep", pattern="w", output_mode="count").text == "docs/open.md:1"
    assert agent.ok("grep", pattern="w", path_glob=secret).content["matches"] == []
    assert agent.ok("search", query="walrus", limit=1).content["paths"] == ["docs/open.md"]
    assert secret not in agent.fails("not_found", "read_file", path="other/plan.md")


@pytest.mark.parametrize(("options", "secret"), EXCLUSIONS)
def test_an_excluded_path_gets_the_same_words_whether_or_not_it_exists(scope, options, secret):
    agent = Agent(scope.restrict(**options))
    scope.write("open.md", "x")
    calls = [
        ("read_file", {"path": secret}),
        ("list_files", {"path": secret}),
        ("write_file", {"path": secret, "content": ""}),
        ("edit_file", {"path": secret, "old_string": "x", "new_string": "y"}),
        ("delete_file", {"path": secret}),
        ("move_file", {"source": secret, "destination": "out.md"}),
        ("move_file", {"source": "open.md", "destination": secret}),
    ]
    absent = [agent.fails("not_allowed", tool, **arguments) for tool, arguments in calls]
    scope.write(secret, "x")
    assert [agent.fails("not_allowed", tool, **arguments) for tool, arguments in calls] == absent
    assert scope.read(secret) == b"x"


@pytest.mark.parametrize(
    ("allowed", "visible"),
    [([], []), ([".tar.gz"], ["a.TAR.gz"]), (["gz", ".Md"], ["a.TAR.gz", "b.gz", "c.md"])],
)
def test_extensions_take_any_case_and_several_dots(scope, allowed, visible):
    scope.write_many(dict.fromkeys(["a.TAR.gz", "b.gz", "c.md", "cmd", "d.md.sh"], ""))
    assert scope.restrict(allowed_extensions=allowed).glob("**") == visible


@pytest.mark.parametrize(
    "change",
    [
        lambda files: files.write("b", ""),
        lambda files: files.write_many({"b": ""}),
        lambda files: files.append("d/a", "y"),
        lambda files: files.edit("d/a", "x", "y"),
        lambda files: files.update("d/a", bytes.upper),
        lambda files: files.delete("d/a"),
        lambda files: files.delete("d", recursive=True),
        lambda files: files.move("d", "e"),
        lambda files: files.restrict(read_only=False).subtree("d").write("b", ""),
    ],
)
def test_a_read_only_scope_refuses_every_change(scope, change):
    scope.write("d/a", "x")
    with pytest.raises(scopefs.ReadOnly):
        change(scope.restrict(read_only=True))
    assert contents_of(scope) == {"d/a": b"x"}


def test_the_size_cap_holds_for_what_a_change_leaves(store):
    store.scope("acme").write_many({"small": "xxxx", "large": "x" * 20})
    agent = Agent(store.scope("acme", max_file_bytes=10))
    agent.fails("too_large", "write_file", path="new", content="é" * 6)
    agent.fails("too_large", "write_file", path="small", content="1234567", append=True)
    agent.fails("too_large", "edit_file", path="small", old_string="xxxx", new_string="y" * 11)
    agent.fails("too_large", "move_file", source="large", destination="moved")
    agent.ok("read_file", path="large")
    agent.ok("edit_file", path="large", old_string="xx", new_string="y", replace_all=True)


@pytest.mark.parametrize(
    "options",
    [{"readonly": True}, {"read_only": "false"}, {"max_file_bytes": -1}, {"legacy_encoding": "?"}],
)
def test_an_unknown_or_mistyped_option_raises(options):
    store = scopefs.open_store()
    for narrow in (
        lambda: store.scope("a", **options),
        lambda: store.scope("a").restrict(**options),
    ):
        with pytest.raises((TypeError, ValueError, LookupError)):
            narrow()


def test_a_narrower_scope_cannot_widen(store):
    store.scope("acme").write_many(dict.fromkeys(["a.md", "a.txt", ".b.md", "no.md"], ""))
    outer = store.scope(
        "acme", allowed_extensions=["md"], hide_hidden_paths=True, deny=["no.md"], max_file_bytes=1
    )
    inner = outer.restrict(
        allowed_extensions=None, hide_hidden_paths=False, deny=["!no.md"], max_file_bytes=9
    )
    assert inner.glob("**") == ["a.md"]
    with pytest.raises(scopefs.TooLarge):
        inner.write("a.md", "12")


def test_each_layer_judges_a_path_from_its_own_root(scope):
    scope.write_many(dict.fromkeys(["_d/a", "_d/b", "_d/c", "_d/e/b", "_d/.f"], ""))
    inner = scope.restrict(deny=["/_d/a"]).subtree("_d")
    assert inner.restrict(deny=["/b"], hide_hidden_paths=True).glob("**") == ["c", "e/b"]
    assert scope.restrict(hide_hidden_paths=True).subtree("_d").glob("**") == []


@pytest.mark.parametrize("encoding", ["no-such", "hex", "utf-16", "utf-8-sig"])
def test_a_legacy_encoding_that_cannot_work_is_refused_at_once(scope, encoding):
    with pytest.raises((LookupError, ValueError), match=encoding):
        scope.restrict(legacy_encoding=encoding)
