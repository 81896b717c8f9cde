"""What another process changes shows in the very next call, however warm the caches are."""

import threading
from concurrent.futures import ThreadPoolExecutor

import scopefs
from tests.durability.processes import finish, start

FORKS = 4
VIEWS = {
    "read_file": lambda tools, word: [
        path
        for path in ("a.md", "docs/b.md")
        if f"\t{word}" in tools.dispatch("read_file", {"path": path}).text
    ],
    "grep": lambda tools, word: tools.dispatch(
        "grep", {"pattern": word, "output_mode": "files_with_matches"}
    ).content["matches"],
    "search": lambda tools, word: tools.dispatch("search", {"query": word}).content["paths"],
}
CHANGES = [
    (lambda store: store.scope("acme").write("a.md", "apple"), {"apple": "a.md"}),
    (lambda store: store.scope("acme").edit("a.md", "apple", "lemon"), {"lemon": "a.md"}),
    (lambda store: store.scope("acme").move("a.md", "docs/b.md"), {"lemon": "docs/b.md"}),
    (lambda store: store.scope("acme").delete("docs/b.md"), {}),
    (lambda store: store.scope("acme").write("a.md", "lemon"), {"lemon": "a.md"}),
    (
        lambda store: (store.delete_tenant("acme"), store.scope("acme").write("a.md", "apple")),
        {"apple": "a.md"},
    ),
    (lambda store: store.delete_tenant("acme"), {}),
]


def test_another_processes_change_shows_in_the_very_next_call(location):
    def make(change):
        with scopefs.open_store(location) as store:
            change(store)

    # A store for each tool, so that no call brings the caches up to date for another.
    stores = {name: scopefs.open_store(location) for name in (*VIEWS, "list_files")}
    tools = {
        name: scopefs.Registry(scopefs.file_tools(store.scope("acme")))
        for name, store in stores.items()
    }
    for change, expected in CHANGES:
        finish([start(make, change)])
        listing = tools["list_files"].dispatch("list_files").content["files"]
        assert [file["path"] for file in listing] == list(expected.values())
        for name, view in VIEWS.items():
            for word in ("apple", "lemon"):
                assert view(tools[name], word) == ([expected[word]] if word in expected else [])
    for store in stores.values():
        store.close()


def test_parent_and_children_all_go_on_after_a_fork(store, files, tools):
    def child(name):
        files.write(name, "apple")
        found = VIEWS["grep"](tools, "apple")
        store.close()
        return name in found

    files.write("parent", "apple")
    assert VIEWS["search"](tools, "apple") == ["parent"]
    assert finish([start(child, name) for name in "ab"]) == [True, True]
    files.edit("parent", "apple", "lemon")
    assert VIEWS["grep"](tools, "apple") == sorted(VIEWS["search"](tools, "apple")) == ["a", "b"]


def test_a_fork_in_the_middle_of_other_threads_calls_hangs_nobody(files, tools):
    def use(word):
        files.append("log", f"{word}\n")
        return VIEWS["grep"](tools, word), VIEWS["search"](tools, word)

    def keep_busy():
        while not done.is_set():
            use("thread")

    use("first")  # A fork during another thread's import is beyond any library's help.
    done = threading.Event()
    with ThreadPoolExecutor() as pool:
        threads = [pool.submit(keep_busy) for _ in range(2)]
        try:
            for _ in range(FORKS):
                assert finish([start(use, "child")]) == [(["log"], ["log"])]
        finally:
            done.set()
    assert [thread.exception() for thread in threads] == [None, None]
    assert files.read("log").count(b"child") == FORKS
