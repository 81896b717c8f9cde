"""ripgrep is the reference for which lines a pattern finds."""

import random
import subprocess
from pathlib import Path

import pytest

import scopefs
from scopefs.vfs.grep import corpus, prepare
from tests.programs import require_program

PYTHON_DOCS = Path("/usr/share/doc/python3.11/html/_sources")

PATTERNS = [
    *("asyncio", "import os", "zz", "é", "Löwis", "日本", r"os\.path\.join\(", r"\\n", "a/b", "#!"),
    *("(?i)deadlock", "(?i)LÖWIS", "(?i)straße", "(?i)kelvin", "(?i:None)Type", "Py(?i)object_"),
    *("(?i)un(?-i)Icode", "(?i)σ", r"(?i)[x-z]{3}", r"(?i)\bk\b"),
    *("TODO|FIXME|XXX", "(get|set)attr", "colou?r", "(?:foo|ba[rz])+ ", "spam|^eggs|ham$"),
    *("ab(c|)d", "(foo)*bar(baz)?", "x{0}yz", "(?P<word>sp)am", "(?<word>eg)gs", "spa+?m", "o++f"),
    *(r"^class \w+", r"::\s*$", r"\Aimport", r"\)\z", r"^\s+$", r"^.{95,}$", "^.$", r"(?-m)^def"),
    *(r"\bint\b", r"\Bing\b \bof", r"\<re\>", r"\b{start}is\b{end} a", r"\bé", r"é\b", r"\bà\b"),
    *(r"\b{start-half}-x", r"\b[A-Z]{3,}_[A-Z]{8,}\b", r"(?-u:\b)caf(?-u:\b)", r"(?-u)\d\w\s="),
    *(r"\w+@\w+\.org", r"\w{30,}", r"L\wwis", r"\d{4}-\d{2}", r"\W{3}\d\D\S!", r"!\s+\w", r"\t"),
    *(r"[^\x00-\x7F]", r"\?[^x]+\?", r"[\w-]+\.txt", r"[]x]{3}", r"[^]\w\s[:punct:]]", "[+-]{2}1"),
    *(
        "[[:upper:]]{12}",
        "[[:^ascii:]][[:alpha:]]",
        "[[:xdigit:]]{12}",
        "[[:space:]][[:punct:]]{9}",
    ),
    *("[a-z&&[^aeiouy]]{7}", r"[\w--\d--[a-zA-Z_]]", "[a-f~~d-k]{7}", "[x[0-3]]{5}", r"[^\w -~]"),
    *(r"\p{Greek}", r"\p{Lu}\p{Ll}+\p{Pd}\pL", r"\P{ASCII}{2}", r"\p{sc=Han}", r"\x{e9}|\u00f6"),
    *(r"(?x) def \s+ __\w+", r"(?s)spam.eggs", r"(?U)<.+>>", r"a{ 3 }", r"\{\}"),
]
LOOKING_AROUND = [
    *(r"(?<=def )__\w+", r"spam(?! and)", r"(?<![\w.])os\.(?=path)", r"\b(\w+) \1\b"),
    *(r"^(?=.*foo)(?=.*bar)", r"(?i)(?<w>the) \k<w>\b", r"(?<!\s)::$(?!\s)"),
]
WORDS = (
    "asyncio import os def class __init__ os.path.join( \\n a/b #! Deadlock DEADLOCK NoneType "
    "PyObject_ unIcode UNIcode TODO XXX getattr color colour foo bar baz spam eggs ham and abd yz "
    "Löwis LÖWIS straße STRAẞE \u212aelvin \u212a σ Σ ς é à café cafe\u0301 日本語 Ünder-Åge "
    "running re is a the The -x MAX_CONNECTIONS ABCDEFGHIJKLMN me@python.org jürgen@köln.org "
    "int of "
    "2024-01 ٢٠٢٤-٠١ a-b.txt ]x] +-1 0123456789abcdef ========= rhythms strchrs defaced x0123 aaa "
    "{} :: ) ! ? = \t \u00a0 \u2028 \f <a>> oof 1a ...1ab! abcabcg spam_eggs € zz "
    "an_identifier_that_is_longer_than_thirty"
)


def generated(folder):
    pick, words = random.Random(1), WORDS.split(" ")
    for number in range(40):
        lines = (
            " ".join(pick.choices(words, k=pick.choice([0, 1, 2, 5, 20])))
            for _ in range(pick.randrange(400))
        )
        (folder / f"{number}.txt").write_bytes("\n".join(lines).encode())
    return folder


@pytest.fixture(scope="module", params=["generated", "python-docs"])
def documents(request, tmp_path_factory):
    """A folder, and two scopes over it: one that has an index, and one with no room for any."""
    if request.param == "generated":
        folder = generated(tmp_path_factory.mktemp("corpus"))
    elif not (folder := PYTHON_DOCS).is_dir():
        pytest.skip("python3.11-doc is not installed")
    scope = scopefs.open_folder(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus, "LEAST_EFFORT", 0)
        scope.grep("to be found nowhere")
        prepare(scope.tree)
    assert corpus.corpus_of(scope.tree.parts()[0]).index
    unindexed = [] if folder == PYTHON_DOCS else [scopefs.open_folder(folder, cache_bytes=0)]
    return folder, [scope, *unindexed]


def ripgrep(folder, *arguments):
    command = [require_program("rg"), "--no-config", "-uun", "--null", "--no-context-separator"]
    done = subprocess.run([*command, *arguments, "."], cwd=folder, capture_output=True)
    assert done.returncode in (0, 1), done.stderr
    return sorted(done.stdout.decode().split("\n")[:-1])


def as_printed(matches):
    return sorted(f"./{m.path}\0{m.line}{'-' if m.is_context else ':'}{m.text}" for m in matches)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_it_finds_the_lines_that_ripgrep_finds(documents, pattern):
    folder, scopes = documents
    expected = ripgrep(folder, "-e", pattern)
    assert expected or folder == PYTHON_DOCS
    for scope in scopes:
        assert as_printed(scope.grep(pattern)) == expected


@pytest.mark.parametrize("pattern", LOOKING_AROUND)
def test_look_around_and_back_references_find_what_pcre_finds(documents, pattern):
    folder, scopes = documents
    if subprocess.run([require_program("rg"), "--pcre2-version"], capture_output=True).returncode:
        pytest.skip("ripgrep was built without PCRE2")
    expected = ripgrep(folder, "-g", "1*", "-g", "os*", "--pcre2", "-e", pattern)
    assert expected or folder == PYTHON_DOCS
    for scope in scopes:
        assert as_printed(scope.grep(pattern, "{1,os}*")) == expected


@pytest.mark.parametrize("context", [1, 5, 60])
def test_context_is_that_of_ripgrep(documents, context):
    folder, scopes = documents
    expected = ripgrep(folder, f"-C{context}", "-iF", "deadlock ")
    for scope in scopes:
        found = scope.grep("deadlock ", context=context, case_insensitive=True, literal=True)
        assert as_printed(found) == expected
