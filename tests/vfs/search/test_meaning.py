"""Fusing in an embedder, here one that knows a few topics."""

import random
import threading
import time

import pytest

import scopefs
from scopefs.vfs.call import Call
from scopefs.vfs.search.meanings import BATCH_CHUNKS

TOPICS = (("refund", "money back"), ("parcel", "shipping"), ("walrus",))
FILES = {"a.md": "You get your money back.", "b.md": "Shipping is free.", "c.md": "A refund."}


class Embedder:
    def __init__(self):
        self.sent = []
        self.before = bool

    def __call__(self, texts):
        self.before(texts)
        self.sent += texts
        return [[sum(map(text.lower().count, topic)) for topic in TOPICS] for text in texts]


@pytest.fixture
def embed():
    return Embedder()


@pytest.fixture
def scope(embed):
    scope = scopefs.open_store(embed=embed).scope("acme")
    scope.write_many(FILES)
    return scope


def report(paragraphs):
    letters = random.Random(0)
    return [" ".join(letters.choices(["lorem", "ipsum", "sit"], k=40)) for _ in range(paragraphs)]


def test_meaning_finds_what_words_miss_and_both_together_come_first(scope):
    hits = scope.search("refund")
    assert ([hit.path for hit in hits], hits.truncated) == (["c.md", "a.md"], False)


def test_a_hit_by_meaning_points_at_the_nearest_passage(scope):
    scope.write("long.md", "\n\n".join([*report(50), "It is a parcel.", *report(50)]))
    [hit] = scope.search("shipping", "long.md")
    assert 85 < hit.line <= 101


def test_a_quoted_phrase_is_still_required(scope, found):
    assert found(scope, '"a refund"') == ["c.md"]


def test_only_new_text_is_embedded(scope, embed):
    paragraphs = report(300)
    scope.write("long.md", "\n\n".join(paragraphs))
    scope.warm()
    assert len(embed.sent) > 50
    embed.sent.clear()
    scope.move("a.md", "moved.md")
    scope.write("long.md", "\n\n".join(["A new first paragraph.", *paragraphs]))
    scope.search("refund")
    assert embed.sent[0] == "refund"
    assert 1 <= len(embed.sent[1:]) <= 3


def test_a_changed_file_loses_its_old_meaning(scope, found):
    scope.warm()
    scope.write("a.md", "A walrus.")
    assert found(scope, "refund") == ["c.md"]


def test_vectors_survive_tidying(scope, found):
    scope.write_many({f"{n}.txt": f"note {n}" for n in range(300)})
    scope.warm()
    scope.write_many({f"{n}.txt": f"later note {n}" for n in range(700)} | {"z.md": "parcel"})
    assert found(scope, "refund") == ["c.md", "a.md"]
    assert found(scope, "shipping") == ["b.md", "z.md"]


def broken(texts):
    raise ConnectionError("https://key@embedder.internal is down")


@pytest.mark.parametrize(
    "embedder",
    [
        broken,
        lambda texts: None,
        lambda texts: [[1.0]],
        lambda texts: [[float("nan")]] * len(texts),
        lambda texts: [[1.0] * len(texts)] * len(texts),
    ],
)
def test_when_the_embedder_fails_words_still_rank_and_the_result_says_so(embedder, caplog):
    scope = scopefs.open_store(embed=embedder).scope("acme")
    scope.write_many(FILES)
    hits = scope.search("refund")
    assert [hit.path for hit in hits] == ["c.md"]
    assert hits.gaps == ["Ranking by meaning failed, so some files were ranked by words alone."]
    assert "The embedder failed" in caplog.text


def test_warm_raises_the_embedders_error_and_a_later_search_recovers(scope, embed, found):
    embed.before = broken
    with pytest.raises(ConnectionError):
        scope.warm()
    embed.before = bool
    assert found(scope, "refund") == ["c.md", "a.md"]


def test_the_progress_of_warm_may_itself_search(scope):
    scope.write_many({f"{n}.txt": f"note {n}" for n in range(9 * BATCH_CHUNKS)})
    best = []
    with Call(deadline=time.monotonic() + 30):
        scope.warm(lambda done, total: done and best.append(scope.search("refund")))
    assert len(best) > 1
    assert all(hits[0].path == "c.md" and not hits.truncated for hits in best)


def test_an_embedder_that_hangs_is_left_behind_and_its_late_answer_is_used(scope, embed, found):
    scope.write_many({f"{n}.txt": f"note {n}" for n in range(3 * BATCH_CHUNKS)})
    scopefs.open_store().scope("acme").search("Import what is needed, outside the time limit.")
    release = threading.Event()
    embed.before = lambda texts: len(embed.sent) > BATCH_CHUNKS and release.wait()
    with Call(deadline=time.monotonic() + 2):
        hits = scope.search("refund")
    release.set()
    assert hits[0].path == "c.md"
    assert "Time ran out" in hits.gaps[0]
    assert found(scope, "money back") == ["a.md", "c.md"]
    assert len(embed.sent) == len(set(embed.sent))


def test_with_no_room_for_vectors_the_result_says_so(embed):
    scope = scopefs.open_store(embed=embed, cache_bytes=0).scope("acme")
    scope.write_many(FILES)
    hits = scope.search("refund")
    assert ([hit.path for hit in hits], embed.sent) == (["c.md"], ["refund"])
    assert "too many files" in hits.gaps[0]
