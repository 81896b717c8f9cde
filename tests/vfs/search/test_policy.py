"""What a scope excludes has no effect on its searches, and mounts are searched as one."""

import pytest

import scopefs

VISIBLE = {"a.md": "walrus tusk", "b.md": "a walrus and a seal", "c.md": "seal"}


@pytest.mark.parametrize(
    "options", [{"hide_hidden_paths": True}, {"allowed_extensions": ["md"]}, {"deny": ["_*"]}]
)
def test_excluded_files_change_no_hit_and_no_score(store, options):
    store.scope("alone").write_many(VISIBLE)
    everything = store.scope("acme", max_file_bytes=9 << 20)
    everything.write_many({f"_{n}.txt": "walrus " * n for n in range(30)} | VISIBLE)
    everything.write("_large.txt", "x" * (2 << 20))
    everything.warm()
    hits = store.scope("acme", **options).search("walrus seal", limit=3)
    assert hits == store.scope("alone").search("walrus seal", limit=3)
    assert (len(hits), hits.truncated) == (3, False)


def test_nothing_excluded_or_outside_the_glob_is_fetched_or_embedded(backend):
    sent = []
    store = scopefs.open_store(backend, embed=lambda texts: [[sent.append(t) or 1] for t in texts])
    store.scope("acme").write_many({"a.md": "walrus", "_b.md": "secret", "c.txt": "other"})
    scope = store.scope("acme", hide_hidden_paths=True)
    scope.search("query", "*.md")
    assert (backend.fetched, sent) == (["a.md"], ["query", "walrus"])
    scope.warm()
    assert (backend.fetched, sent) == (["a.md", "c.txt"], ["query", "walrus", "other"])


def test_tenants_find_only_their_own_files(store, found):
    store.scope("acme").write("a.md", "walrus")
    store.scope("acme2").write("b.md", "walrus")
    assert [found(store.scope(name), "walrus") for name in ("acme", "acme2")] == [
        ["a.md"],
        ["b.md"],
    ]


def test_a_subtree_cannot_be_found_by_the_name_of_its_root(scope, found):
    scope.write_many({"merger/plan.md": "walrus", "other.md": "walrus"})
    scope.warm()
    inside = scope.subtree("merger")
    assert (found(inside, "walrus"), found(inside, "merger")) == (["plan.md"], [])


@pytest.mark.parametrize(
    ("path_glob", "expected"),
    [("*.md", ["a.md", "d/b.md"]), ("d", ["d/b.md", "d/c.txt"]), ("d/b.md", ["d/b.md"]), ("x", [])],
)
def test_path_glob_narrows_the_search(scope, found, path_glob, expected):
    scope.write_many(dict.fromkeys(["a.md", "d/b.md", "d/c.txt"], "walrus"))
    assert sorted(found(scope, "walrus", path_glob)) == expected


def test_a_gitignored_file_is_searched_only_by_name(tmp_path, found):
    (tmp_path / ".gitignore").write_text("*.log")
    for name in ("a.md", "b.log"):
        (tmp_path / name).write_text("walrus")
    scope = scopefs.open_folder(tmp_path)
    assert found(scope, "walrus") == ["a.md"]
    assert found(scope, "walrus", "b.log") == ["b.log"]
    assert found(scope, "walrus") == ["a.md"]


def test_a_shared_mount_is_indexed_and_embedded_once(backend, found):
    sent = []
    shared = scopefs.open_store(backend, embed=lambda texts: [[sent.append(t) or 1] for t in texts])
    manual = shared.scope("manual")
    manual.write("guide.md", "walrus guide")
    for tenant in ("acme", "globex"):
        scope = scopefs.open_store().scope(tenant).mount(f"{tenant}/docs", manual)
        assert found(scope, "walrus") == [f"{tenant}/docs/guide.md"]
    assert (backend.fetched, sent.count("walrus guide")) == (["guide.md"], 1)


def test_a_mount_ranks_as_if_its_files_were_the_tenants_own(store):
    manual = {f"{n}.md": f"Notes. {'walrus ' * n} seal" for n in range(12)}
    own = {"own.md": "Notes. walrus walrus tusk"}
    store.scope("manual").write_many(manual)
    store.scope("acme").write_many(own)
    store.scope("both").write_many(own | manual)
    mounted = store.scope("acme").mount("docs", store.scope("manual"))
    assert [
        (hit.path.removeprefix("docs/"), hit.score) for hit in mounted.search("walrus tusk")
    ] == [(hit.path, hit.score) for hit in store.scope("both").search("walrus tusk")]
