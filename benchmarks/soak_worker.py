"""One process of the soak test: mixed tool calls for random tenants, each noted in a ledger.

Every change carries a token of its own. Before and after it, the ledger says in which files that
token may now be. Each line is handed to the kernel at once, so it outlives a SIGKILL.
"""

import json
import logging
import random
import re
import sys
import time
import uuid

import scopefs

SHARED_FILES = 2
HOT_TENANTS = 4
HOT_SHARE = 0.2
"""This share of calls goes to the first few tenants, so that processes race on their files."""
CACHE_BYTES = 32 << 20
"""Below the default, so that a short run fills it."""
OUTAGE_PAUSE_SECONDS = 0.05
MOST_OWN_FILES = 200

MARKER = re.compile(r"mark\d{6}x")
TOKEN = re.compile(r"token[0-9a-f]{32}")
ANCHOR = "End of the log."


def marker(tenant):
    return f"mark{tenant:06}x"


def shared_path(tenant, number):
    return f"logs/{marker(tenant)}-{number}.md"


def foreign_markers(tenant, text):
    return sorted(set(MARKER.findall(text)) - {marker(tenant)})


class Worker:
    def __init__(self, store, tenants, ledger):
        self._store, self._tenants, self._ledger = store, tenants, ledger
        self._own_files = []
        """Tenant, token and path of the files that only this process changes."""

    def step(self):
        hot = random.random() < HOT_SHARE
        tenant = random.randrange(min(HOT_TENANTS, self._tenants) if hot else self._tenants)
        shared = shared_path(tenant, random.randrange(SHARED_FILES))
        kind = random.choices([self._look, self._add_line, self._create_or_remove], [6, 3, 1])[0]
        kind(tenant, shared)

    def _look(self, tenant, shared):
        calls = [
            ("read_file", {"path": shared}),
            ("grep", {"pattern": MARKER.pattern}),
            ("search", {"query": "log entry"}),
            ("glob", {"pattern": "**/*.md"}),
            ("list_files", {}),
        ]
        self._call(tenant, *random.choice(calls))

    def _add_line(self, tenant, shared):
        token, line = _new_line(tenant)
        edit = {"old_string": ANCHOR, "new_string": line + ANCHOR}
        calls = [
            ("write_file", {"path": shared, "content": line, "append": True}),
            ("edit_file", {"path": shared, **edit}),
            ("multi_edit", {"path": shared, "edits": [edit]}),
        ]
        self._change(tenant, token, [], [shared], *random.choice(calls))

    def _create_or_remove(self, tenant, _):
        if random.randrange(MOST_OWN_FILES) < len(self._own_files):
            self._move_or_delete(*self._own_files.pop(random.randrange(len(self._own_files))))
            return
        (token, line), path = _new_line(tenant), _new_path(tenant)
        if self._change(tenant, token, [], [path], "write_file", {"path": path, "content": line}):
            self._own_files.append((tenant, token, path))

    def _move_or_delete(self, tenant, token, path):
        if random.random() < 0.5:
            self._change(tenant, token, [path], [], "delete_file", {"path": path})
            return
        new = _new_path(tenant)
        move = {"source": path, "destination": new}
        if self._change(tenant, token, [path], [new], "move_file", move):
            self._own_files.append((tenant, token, new))

    def _change(self, tenant, token, before, after, name, arguments):
        """`before` and `after` are the files that hold the token."""
        failed = [before]
        if before and after:  # A move that fails may leave both names.
            failed.append(sorted(before + after))
        self._note(tenant=tenant, token=token, allowed=[*failed, after])
        error = self._call(tenant, name, arguments).error
        if not isinstance(error, scopefs.OutcomeUnknown):
            allowed = failed if error else [after]
            self._note(tenant=tenant, token=token, allowed=allowed, acknowledged=not error)
        return not error

    def _call(self, tenant, name, arguments):
        """With a new scope and registry, as for a web request."""
        started = time.perf_counter()
        tools = scopefs.Registry(scopefs.file_tools(self._store.scope(tenant)))
        result = tools.dispatch(name, json.dumps(arguments))
        seconds = time.perf_counter() - started
        code = result.error and result.error.code
        self._note(tool=name, at=time.time(), seconds=seconds, code=code)
        if foreign := foreign_markers(tenant, f"{result.text} {result.content} {result.details}"):
            self._note(violation=f"foreign marker: {name} showed {foreign} to tenant {tenant}")
        if code == "tool_crashed":
            self._note(violation=f"crash: {name}: {result.error}")
        if code == "storage_error":
            time.sleep(OUTAGE_PAUSE_SECONDS)
        return result

    def _note(self, **record):
        self._ledger.write(f"{json.dumps(record)}\n".encode())


def _new_line(tenant):
    token = f"token{uuid.uuid4().hex}"
    return token, f"{marker(tenant)} entry {token}\n"


def _new_path(tenant):
    return f"notes/{marker(tenant)}-{uuid.uuid4().hex[:12]}.md"


if __name__ == "__main__":
    logging.getLogger("scopefs").addHandler(logging.NullHandler())  # The ledger has the errors.
    location, tenants, ledger_path, stop_at = sys.argv[1:]
    with (
        scopefs.open_store(location, cache_bytes=CACHE_BYTES) as store,
        open(ledger_path, "ab", buffering=0) as ledger,
    ):
        worker = Worker(store, int(tenants), ledger)
        while time.time() < float(stop_at):
            worker.step()
