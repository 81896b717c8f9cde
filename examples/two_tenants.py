"""Two customers share one SQLite store, and each one's agent works on its own documents.

Acme has the Python language reference that ships with the interpreter, and Globex has the scopefs
manual. No model is involved: the calls below are a script of what an agent would send.
"""

import json
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

import scopefs

MANUAL = Path(__file__).resolve().parent.parent / "docs"
SHOWN_LINES = 7
SHOWN_COLUMNS = 110


def play(tools: scopefs.Registry, name: str, **arguments: object) -> scopefs.ToolResult:
    sent = json.dumps(arguments)
    result = tools.dispatch(name, sent)
    print(f"\n> {name} {sent}"[:SHOWN_COLUMNS])
    lines = result.text.split("\n")
    for line in lines[:SHOWN_LINES]:
        print(f"  {line}"[:SHOWN_COLUMNS])
    if len(lines) > SHOWN_LINES:
        print(f"  ... and {len(lines) - SHOWN_LINES} more lines")
    return result


def tools_for(store: scopefs.Store, tenant: str) -> scopefs.Registry:
    files = store.scope(tenant, allowed_extensions=[".md", ".txt"], hide_hidden_paths=True)
    return scopefs.Registry([*scopefs.file_tools(files), scopefs.plan_tool()])


def work_as_acme(tools: scopefs.Registry) -> None:
    plan = [
        {"content": "Find the page on assertions", "status": "in_progress"},
        {"content": "Add our house rule to it", "status": "pending"},
    ]
    play(tools, "todo_write", todos=plan)
    found = play(tools, "search", query="How do I insert debugging assertions?", limit=3)
    page = found.content["paths"][0]
    play(tools, "grep", pattern=r"raise AssertionError")
    play(tools, "read_file", path=page, limit=6)
    rule = "Acme rule 7: never check user input with assert.\n\nAssert statements are"
    play(tools, "edit_file", path=page, old_string="Assert statements are", new_string=rule)
    play(tools, "move_file", source=page, destination="reviewed/assert.txt")
    play(tools, "grep", pattern="Acme rule")


def look_across(tools: scopefs.Registry, pattern: str, *paths: str) -> bool:
    """Whether anything of the other tenant's can be found or read."""
    matches = play(tools, "grep", pattern=pattern).content["matches"]
    reads = [play(tools, "read_file", path=path) for path in paths]
    return bool(matches) or not all(read.is_error for read in reads)


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        scopefs.open_store(f"sqlite:///{folder}/files.db") as store,
    ):
        reference = {f"reference/{name}.txt": text for name, text in topics.items()}
        store.scope("acme").write_many(reference)
        pages = {page.relative_to(MANUAL).as_posix(): page for page in MANUAL.rglob("*.md")}
        store.scope("globex").write_many({path: page.read_bytes() for path, page in pages.items()})
        for tenant in store.tenants():
            print(f"{tenant} has {len(store.scope(tenant).list())} files.")

        acme, globex = tools_for(store, "acme"), tools_for(store, "globex")
        print("\n=== Acme's agent ===")
        work_as_acme(acme)
        print("\n=== Acme's agent looks for Globex's files ===")
        leaked = look_across(acme, "scopefs", "tools.md")
        print("\n=== Globex's agent looks for Acme's files ===")
        leaked |= look_across(globex, "Acme rule", "reviewed/assert.txt", "../acme/reviewed")
    if leaked:
        raise SystemExit("\nOne tenant saw the other's files.")
    print("\nNeither tenant saw the other's files.")


if __name__ == "__main__":
    main()
