"""Reads the soak test's ledgers, and holds the store to what they say."""

import json
from collections import defaultdict

from benchmarks.soak_worker import TOKEN, foreign_markers


class Ledgers:
    def __init__(self, folder):
        self.calls, self.noted_violations, self.acknowledged = [], [], 0
        self._allowed = defaultdict(dict)
        """By tenant and token, each list of files that may hold it."""
        for file in folder.iterdir():
            with file.open() as lines:
                for line in lines:
                    if line.endswith("\n"):  # A kill may cut the last.
                        self._take(json.loads(line))

    def _take(self, record):
        if "token" in record:
            self._allowed[record["tenant"]][record["token"]] = record["allowed"]
            self.acknowledged += record.get("acknowledged", False)
        elif "violation" in record:
            self.noted_violations.append(record["violation"])
        else:
            self.calls.append(record)

    def violations_in(self, scope):
        tenant, holders = int(scope.tenant), defaultdict(list)
        for file in scope.list():
            text = scope.read(file.path).decode()
            if foreign := foreign_markers(tenant, f"{file.path} {text}"):
                yield f"foreign marker: {file.path} of tenant {tenant} holds {foreign}"
            for token in TOKEN.findall(text):
                holders[token].append(file.path)
        for token in self._allowed[tenant].keys() | holders.keys():
            found, allowed = holders[token], self._allowed[tenant].get(token, [[]])
            if found not in allowed:
                kind = "doubled or unexpected write" if found else "lost write"
                yield f"{kind}: {token} of tenant {tenant} is in {found}, not in any of {allowed}"
