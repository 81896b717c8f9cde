"""Which files a query finds."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scopefs
from scopefs.vfs.search import terms, words


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Refunds were issued.", "refunding"),
        ("def get_user_name():", "user name"),
        ("getUserName()", "user"),
        ("getUserName()", "get_user_name"),
        ("class HTTPServerError", "server"),
        ("the name of the user", "userName"),
        ("JavaScript", "javascript"),
        ("javascript", "JavaScript"),
        ("set the timezone", "time zone"),
        ("Un café crème", "CAFE"),
        ("resume", "résumé"),
        (unicodedata.normalize("NFD", "Việt Nam"), "viet"),
        ("Łódź", "lodz"),
        ("Straße", "strasse"),
        ("ﬁnal ＡＢＣ", "final"),
        ("Политика возврата", "ПОЛИТИКА"),
        ("धनवापसी नीति", "नीति"),
        ("我们的退款政策很简单", "退款"),
        ("我们的退款政策很简单", "请问退款政策是什么？"),
        ("猫喜欢吃鱼", "猫 狗"),
        ("使用Python读取文件", "python"),
        ("東京の天気は晴れです", "天気"),
        ("猫はかわいい", "猫が好き"),
        ("ﾃﾞｰﾀﾍﾞｰｽの設定", "データベース"),
        (unicodedata.normalize("NFD", "환불은 언제"), "환불"),
        ("นโยบายการคืนเงิน", "คืนเงิน"),
        ("To be or not", "to be"),
        ("ask IT for a laptop", "IT support"),
        ("screens of 5 inches", '5" and 7" screens'),
    ],
)
def test_a_query_finds(scope, found, text, query):
    scope.write_many({"1.txt": text, "2.txt": "Parcels leave daily. 包裹周一发出"})
    assert found(scope, query) == ["1.txt"]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("What is the time?", "what is the refund"),
        ("请先付款", "退款"),
        ("token1", "token2"),
        ("anything", "?!"),
        ("policy on a refund", '"refund policy"'),
        ("refund the policy", '"refund policy"'),
        ("refund policy", '"refund policy" "late fee"'),
        ("late fee", 'late "refund policy"'),
        ("政策和退款", '"退款政策"'),
        (f"refund {'x ' * 256}policy", '"refund policy"'),
    ],
)
def test_a_query_does_not_find(scope, found, text, query):
    scope.write("1.txt", text)
    assert found(scope, query) == []


@pytest.mark.parametrize(
    "query", ['"refund policy"', "“Refund policies”", '"our refund policy is"']
)
def test_a_phrase_is_found_across_lines_and_punctuation(scope, found, query):
    scope.write_many({"1.txt": "Our *refund*\r\n  policy is short.", "2.txt": "policy refund"})
    assert found(scope, query) == ["1.txt"]


def test_a_phrase_does_not_run_from_one_file_into_the_next(scope, found):
    scope.write_many({f"{n}": f"policy{' ' * n}refund" for n in range(700, 1030)})
    assert found(scope, '"refund policy"') == []


def test_a_file_is_found_by_its_path_alone(scope):
    scope.write_many({"billing/lateFees.md": "\nTen euros.", "other.md": "Ten euros."})
    [hit] = scope.search("billing fee")
    assert (hit.path, hit.line, hit.snippet) == ("billing/lateFees.md", 2, "Ten euros.")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_every_encoding_is_searched_as_the_same_text(scope, encoding):
    scope.write("1.txt", "Menu\r\n\r\nLe café est très apprécié à côté.\r\n".encode(encoding))
    [hit] = scope.search("cafe")
    assert (hit.line, hit.snippet) == (3, "Le café est très apprécié à côté.")


def test_binary_and_empty_files_are_passed_over(scope):
    scope.write_many({"1.bin": b"walrus\0", "2.txt": "", "3.txt": "walrus"})
    hits = scope.search("walrus")
    assert ([hit.path for hit in hits], hits.truncated) == (["3.txt"], False)


@given(st.text(min_size=1).filter(lambda text: text.strip() and '"' not in text))
def test_nothing_in_a_query_is_a_syntax_error(text):
    scope = scopefs.open_store().scope("acme")
    scope.write("1.txt", f"{text} refund")
    assert [hit.path for hit in scope.search(f'refund ({text} -x title: "')] == ["1.txt"]


WORDS = st.lists(st.sampled_from(["ant", "bee", "cow", "the", "猫"]), min_size=1, max_size=30)


@given(
    st.lists(WORDS, min_size=1, max_size=6), WORDS.map(lambda words: words[:3]), st.integers(8, 99)
)
def test_a_phrase_finds_just_the_files_that_hold_it(texts, phrase, piece_characters):
    scope = scopefs.open_store().scope("acme")
    files = {f"{n}": " ".join(text) for n, text in enumerate(texts)}
    scope.write_many(files)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(words, "PIECE_CHARACTERS", piece_characters)
        scope.warm()
    hits = scope.search(f'"{" ".join(phrase)}"')
    assert {hit.path for hit in hits} == {p for p in files if " ".join(phrase) in files[p]}


@given(st.text())
def test_every_word_is_where_it_is_said_to_be(text):
    spelt, offsets = words.words_of(text)
    assert [text[at : at + len(word)] for word, at in zip(spelt, offsets, strict=True)] == spelt


@pytest.mark.parametrize(("query", "limit"), [(" ", 10), ("x" * 4001, 10), ("x", 0), ("x", -1)])
def test_a_blank_or_endless_query_or_a_limit_below_one_is_refused(scope, query, limit):
    with pytest.raises(scopefs.InvalidArguments):
        scope.search(query, limit=limit)


@given(st.text("abAB_1é", max_size=8))
def test_an_identifier_is_split_at_its_joints_whatever_its_case(word):
    parts = tuple(filter(None, terms._JOINTS.split(word)))
    assert terms.parts_of(word) == (parts if len(parts) > 1 else ())
