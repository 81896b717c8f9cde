"""Warm search on the Linux docs, against SQLite's FTS5 with stemming, OR and snippets."""

import sqlite3
from contextlib import closing

import pytest

from benchmarks.downloads import LINUX_DOCS, corpus
from benchmarks.ours import Scopefs

# They hold no stop words, which we drop and FTS5 would have to score.
WARM_UP, *QUERIES = [
    "kernel boot parameters",
    "memory barrier ordering",
    "transparent huge pages",
    "submit patch mailing list",
    "cgroup cpu bandwidth limit",
    "usb gadget configuration",
    "ext4 journal checksum",
    "suspend resume debugging",
    "interrupt affinity",
    "bpf verifier registers",
    "dma mapping coherent buffer",
    "watchdog timeout",
    "module signing keys",
    "rcu grace period stall",
    "network bonding failover",
    "gpio descriptor consumer",
    "ftrace function graph",
    "deadline scheduler runtime",
    "kexec crash dump",
    "thermal zone cooling device",
    "coding style indentation",
]
RANKED = """SELECT path, snippet(pages, 1, '', '', '…', 32) FROM pages
    WHERE pages MATCH ? ORDER BY rank LIMIT 10"""


@pytest.fixture(scope="module")
def fts5():
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE pages USING fts5(path, text, tokenize=porter)")
        database.executemany("INSERT INTO pages VALUES (?, ?)", corpus(LINUX_DOCS).items())
        database.execute("INSERT INTO pages(pages) VALUES ('optimize')")
        database.commit()
        yield lambda query: database.execute(RANKED, [" OR ".join(query.split())]).fetchall()


def overlap(hits, rows):
    """Two rankings need not be equal, but both must be full, and they must meet."""
    shared = {hit["path"] for hit in hits} & {path for path, _ in rows}
    return shared and len(hits) == len(rows) and all(hit["snippet"] for hit in hits)


@pytest.mark.parametrize("backend", ["memory", "sqlite"])
def test_warm_search(backend, fts5, filled, race, goals):
    scope = filled(backend, corpus(LINUX_DOCS))
    scope.warm()
    ours = Scopefs(scope)

    def search(query):
        return ours.call("search", query=query)["hits"]

    assert overlap(search(WARM_UP), fts5(WARM_UP))
    times = race(QUERIES, search, fts5, overlap)
    goals.faster(f"warm search, {backend}", *times.medians, "FTS5 in memory", at_least=3)
