"""The order of hits, and what each one shows."""

import pytest

FILLER = "Nothing of note happens on this line of the report.\n"


@pytest.mark.parametrize(
    ("query", "better", "worse"),
    [
        ("refund policy", "refund and policy", "refund and parcel"),
        ("refund policy", "the refund policy", "policy the refund"),
        ("refund", "Notes. refund refund", "Notes. refund parcel"),
        ("refund", "Notes. A refund.", f"Notes. A refund.\n{FILLER * 9}"),
        ("refund", "# Refund\nparcel", "# Parcel\nrefund"),
        ("refund", ".. _a:\n\nRefund\n======\nparcel", ".. _a:\n\nParcel\n======\nrefund"),
        ("refund", "---\ntitle: Refund\n---\nparcel", "---\ntitle: Parcel\n---\nrefund"),
        ("refund", "<p>parcel</p><title>Refund</title>", "<p>refund</p><title>Parcel</title>"),
        ("copy_from_user", "copy_from_user", "copy from a user, and copy to a user"),
        (
            "walrus tusk",
            f"{FILLER * 50}tusk of a walrus\n{FILLER * 50}",
            f"{FILLER * 20}tusk of a\n{FILLER * 60}walrus\n{FILLER * 20}",
        ),
    ],
)
def test_one_text_outranks_another(scope, found, query, better, worse):
    scope.write_many({"1.md": worse, "2.md": better})
    assert found(scope, query) == ["2.md", "1.md"]


def test_a_word_in_the_path_counts(scope, found):
    scope.write_many({"parcels.md": "About a refund.", "refunds.md": "About a refund."})
    assert found(scope, "refund") == ["refunds.md", "parcels.md"]


def test_a_rare_word_counts_for_more_than_a_common_one(scope, found):
    scope.write_many({**{f"{n}.md": "animal" for n in range(5)}, "9.md": "walrus"})
    assert found(scope, "animal walrus")[0] == "9.md"


def test_equal_files_come_in_path_order_up_to_the_limit(scope, found):
    for name in "dbeac":
        scope.write(name, "walrus")
        scope.warm()
    assert found(scope, "walrus", limit=3) == ["a", "b", "c"]


def test_a_hit_points_at_the_best_line_of_the_best_passage(scope):
    best = "The Walruses have long tusks."
    scope.write("1.md", f"A walrus.\n{FILLER * 500}One tusk.\n\n{best}\n\n{FILLER * 500}")
    [hit] = scope.search("walrus tusk")
    assert (hit.line, hit.snippet, hit.words) == (504, best, ("Walruses", "tusks"))


def test_a_hit_points_at_the_quoted_phrase(scope):
    scope.write("1.md", f"walrus seal orca tusk, walrus seal orca\n{FILLER * 99}a tusk of ivory")
    assert scope.search('walrus seal orca "tusk of"')[0].line == 101


@pytest.mark.parametrize(
    ("text", "snippet"),
    [
        (f"Walrus\n{'=' * 190}\nIt swims.\n\nIt dives.", "Walrus It swims."),
        ("# Walrus\n\n## Habits\n\nIt swims.\n\nIt dives.", "# Walrus ## Habits It swims."),
        ("What does a walrus do?\n\nIt swims.\n\nIt dives.", "What does a walrus do? It swims."),
        (f"# Walrus\n{'It swims. ' * 50}", f"# Walrus {'It swims. ' * 19}"[:-1] + "…"),
        ("# Walrus\n\n", "# Walrus"),
    ],
)
def test_a_heading_is_shown_with_the_text_below_it(scope, text, snippet):
    scope.write("1.txt", text)
    assert [(hit.line, hit.snippet) for hit in scope.search("walrus")] == [(1, snippet)]


@pytest.mark.parametrize(
    ("filler", "word"), [("lorem ipsum ", "walrus"), ("x,", "walrus"), ("包裹发出。", "退款")]
)
def test_a_snippet_of_one_huge_line_is_short_and_holds_the_match(scope, filler, word):
    scope.write("1.txt", f"{filler * 25_000}{word} {filler * 25_000}")
    [hit] = scope.search(word)
    assert (hit.line, hit.words) == (1, (word,))
    assert word in hit.snippet
    assert len(hit.snippet) <= 202
    assert hit.snippet[0] == hit.snippet[-1] == "…"


def test_one_endless_word_is_no_trouble(scope, found):
    scope.write("1.txt", f"{'aB_' * 300_000} walrus")
    assert found(scope, "walrus") == ["1.txt"]
