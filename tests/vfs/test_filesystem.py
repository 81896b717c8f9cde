"""`scope.as_fsspec()`."""

import gc
import gzip
import pickle
import posixpath
from contextlib import closing

import pandas as pd
import pytest
from fsspec.tests import abstract
from hypothesis import given
from hypothesis import strategies as st

import scopefs
from scopefs.vfs.filesystem import streams

ORDERS = pd.DataFrame({"item": ["café", "tea"], "price": [3, 2]})


@pytest.fixture
def fs(scope):
    return scope.as_fsspec()


class TestFsspecsOwnSuites(
    abstract.AbstractFixtures,
    abstract.AbstractCopyTests,
    abstract.AbstractGetTests,
    abstract.AbstractPutTests,
    abstract.AbstractOpenTests,
    abstract.AbstractPipeTests,
):
    @pytest.fixture
    def fs(self, scope):
        return scope.as_fsspec()

    @pytest.fixture
    def fs_path(self):
        return "root"

    @pytest.fixture
    def fs_join(self):
        return posixpath.join

    @pytest.fixture
    def supports_empty_directories(self):
        return False


def test_pandas_reads_and_writes_csv(store):
    files = store.scope("acme")
    fs = files.as_fsspec()
    with fs.open("orders.csv", "w") as file:
        ORDERS.to_csv(file, index=False)
    assert files.read("orders.csv") == "item,price\ncafé,3\ntea,2\n".encode()
    assert pd.read_csv(fs.open("orders.csv")).equals(ORDERS)


def test_pandas_reads_and_writes_excel(fs):
    with fs.open("orders.xlsx", "wb") as file:
        ORDERS.to_excel(file, index=False)
    assert pd.read_excel(fs.open("orders.xlsx")).equals(ORDERS)


def test_pandas_reads_and_writes_parquet(scope, fs):
    ORDERS.to_parquet("orders.parquet", filesystem=fs)
    assert pd.read_parquet("orders.parquet", filesystem=fs).equals(ORDERS)
    ORDERS.to_parquet("parts", filesystem=fs, partition_cols=["price"])
    assert len(scope.list("parts")) == 2
    assert sorted(pd.read_parquet("parts", filesystem=fs)["item"]) == ["café", "tea"]


@pytest.mark.filterwarnings("ignore:.*so nothing was stored")
def test_parquet_that_fails_part_way_leaves_the_old_file(fs):
    ORDERS.to_parquet("orders.parquet", filesystem=fs)
    with pytest.raises(ValueError, match="size"):
        ORDERS.to_parquet("orders.parquet", filesystem=fs, row_group_size=0)
    assert pd.read_parquet("orders.parquet", filesystem=fs).equals(ORDERS)


def test_parquet_over_the_limit_stores_nothing(scope):
    with pytest.raises(scopefs.TooLarge):
        ORDERS.to_parquet("a.parquet", filesystem=scope.restrict(max_file_bytes=200).as_fsspec())
    assert scope.list() == []


def test_an_excluded_file_is_missing_from_listings_and_refused_by_name(scope):
    scope.write_many({"a.csv": "1", "docs/b.csv": "2", "secret.txt": "3", "keys/c.txt": "4"})
    fs = scope.restrict(allowed_extensions=[".csv"]).as_fsspec()
    assert fs.ls("/", detail=False) == ["a.csv", "docs"]
    assert fs.find("") == fs.glob("**/*.*") == ["a.csv", "docs/b.csv"]
    assert list(fs.walk("")) == [("", ["docs"], ["a.csv"]), ("docs", [], ["b.csv"])]
    assert not fs.exists("secret.txt")
    with pytest.raises(PermissionError):
        fs.cat_file("secret.txt")
    fs.rm("/", recursive=True)
    assert scope.glob("**") == ["keys/c.txt", "secret.txt"]


def test_parquet_can_be_partitioned_under_a_limit_on_extensions(scope):
    fs = scope.restrict(allowed_extensions=[".parquet"]).as_fsspec()
    ORDERS.to_parquet("parts", filesystem=fs, partition_cols=["price"])
    assert len(pd.read_parquet("parts", filesystem=fs)) == 2


@pytest.mark.parametrize(
    "options, path, mode, ours, theirs",
    [
        ({}, "missing", "rb", scopefs.NotFound, FileNotFoundError),
        ({}, "docs", "rb", scopefs.PathConflict, IsADirectoryError),
        ({}, "../other/a", "rb", scopefs.InvalidPath, OSError),
        ({}, "docs/a", "xb", scopefs.AlreadyExists, FileExistsError),
        ({"read_only": True}, "b", "wb", scopefs.ReadOnly, PermissionError),
        ({"deny": ["b"]}, "b", "ab", scopefs.NotAllowed, PermissionError),
    ],
)
def test_open_fails_with_an_error_of_both_kinds(scope, options, path, mode, ours, theirs):
    scope.write("docs/a", "x")
    with pytest.raises(ours) as raised:
        scope.restrict(**options).as_fsspec().open(path, mode)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(copy, ours) and isinstance(copy, theirs)
    assert str(copy) == str(raised.value)


def test_an_outage_is_not_taken_for_a_missing_file(fs, monkeypatch):
    def fail(*arguments, **options):
        raise scopefs.StorageError("Storage is not answering.")

    monkeypatch.setattr(scopefs.Scope, "stat", fail)
    for look in (fs.exists, fs.isfile, fs.isdir, fs.find, fs.glob, lambda p: list(fs.walk(p))):
        with pytest.raises(scopefs.StorageError):
            look("a")


def test_nothing_is_cached_or_shared(store):
    acme, other = store.scope("acme"), store.scope("other")
    fs = acme.as_fsspec()
    assert fs.ls("") == []
    acme.write("a", "one")
    assert fs.cat("a") == b"one"
    assert fs.ls("", detail=False) == ["a"]
    assert other.as_fsspec().ls("") == []
    assert fs != acme.restrict(read_only=True).as_fsspec()


def test_it_cannot_be_pickled(fs):
    with pytest.raises(TypeError, match="credentials"):
        pickle.dumps(fs)


@pytest.mark.parametrize("mode, data", [("wb", b"half"), ("w", "half"), ("a", "half")])
class TestUnfinishedWrites:
    def test_an_exception_stores_nothing(self, scope, fs, mode, data):
        scope.write("a", "old")
        with pytest.raises(KeyError), fs.open("a", mode) as file:
            file.write(data)
            file.flush()
            raise KeyError
        assert scope.read("a") == b"old"

    def test_a_library_that_clears_up_after_an_exception_stores_nothing(self, fs, mode, data):
        fs.pipe_file("a", b"old")
        with (
            pytest.warns(RuntimeWarning, match="during an exception"),
            pytest.raises(KeyError),
            closing(fs.open("a", mode)) as file,
        ):
            file.write(data)
            raise KeyError
        assert fs.cat_file("a") == b"old"

    def test_a_handler_of_an_exception_can_write(self, scope, fs, mode, data):
        earlier = fs.open("a", mode)
        try:
            raise KeyError
        except KeyError:
            with earlier, closing(fs.open("b", mode)) as file:
                earlier.write(data)
                file.write(data)
        assert [file.size for file in scope.list()] == [len(data)] * 2

    def test_a_file_that_is_never_closed_stores_nothing_and_warns(self, scope, fs, mode, data):
        with pytest.warns(RuntimeWarning, match="never closed"):
            fs.open("a", mode).write(data)
            gc.collect()
        assert scope.list() == []

    def test_a_write_past_the_limit_fails_at_once_and_for_good(self, scope, mode, data):
        file = scope.restrict(max_file_bytes=10).as_fsspec().open("a", mode)
        file.write(data)
        with pytest.raises(scopefs.TooLarge):
            file.write(data * 10_000)
        with pytest.raises(scopefs.TooLarge):
            file.close()
        assert scope.list() == []


def test_overlapping_appends_both_land_whole(scope, fs):
    with fs.open("log", "a") as first, fs.open("log", "a") as second:
        first.write("one\n")
        second.write("two\n")
    assert scope.read("log") == b"two\none\n"


def test_appended_text_gets_no_second_byte_order_mark(scope, fs):
    for text in ("one", "two"):
        with fs.open("a", "a", encoding="utf-16") as file:
            file.write(text)
    assert scope.read("a").decode("utf-16") == "onetwo"


def test_of_overlapping_exclusive_creations_one_wins(scope, fs):
    with pytest.raises(FileExistsError), fs.open("a", "xb") as late:
        late.write(b"late")
        fs.pipe_file("a", b"first", mode="create")
    assert scope.read("a") == b"first"


def test_a_transaction_holds_writes_back_until_it_succeeds(scope, fs):
    with pytest.raises(KeyError), fs.transaction:
        fs.write_text("a", "one")
        raise KeyError
    with fs.transaction:
        fs.write_text("b", "two")
        assert scope.list() == []
    assert scope.glob("*") == ["b"]


def test_compression_works_both_ways(scope, fs):
    with fs.open("a.gz", "w", compression="infer") as file:
        file.write("text")
    assert gzip.decompress(scope.read("a.gz")) == b"text"
    assert fs.read_text("a.gz", compression="infer") == "text"


def test_a_reader_never_mixes_two_versions(scope, fs, monkeypatch):
    monkeypatch.setattr(streams, "FETCH_BYTES", 4)
    scope.write("a", "0123456789")
    assert fs.open("a").read() == b"0123456789"
    with fs.open("a") as file:
        assert file.read(2) == b"01"
        scope.write("a", "abcdefghij")
        with pytest.raises(scopefs.Conflict):
            file.read()


@given(start=st.none() | st.integers(-12, 12), end=st.none() | st.integers(-12, 12))
def test_a_range_is_a_slice(fs, start, end):
    fs.pipe_file("a", data := b"0123456789")
    assert fs.cat_file("a", start, end) == data[start:end]


def test_a_name_with_brackets_means_itself(scope, fs, tmp_path):
    scope.write_many({"[id].tsx": "brackets", "i.tsx": "plain"})
    assert fs.cat("[id].tsx") == b"brackets"
    fs.get("[id].tsx", str(tmp_path / "got"))
    assert (tmp_path / "got").read_text() == "brackets"
    fs.copy("[id].tsx", "[copy]")
    fs.mv("[copy]", "docs/")
    fs.rm("[id].tsx")
    with pytest.raises(FileNotFoundError):
        fs.rm("[id].tsx")
    assert fs.find("") == ["docs/[copy]", "i.tsx"]


def test_folders_and_patterns_move_and_go(scope, fs):
    scope.write_many({"a/1.md": "1", "a/2.txt": "2", "b/3.md": "3"})
    fs.mv("a", "b", recursive=True)
    fs.mv("b/a/*.txt", "c/")
    assert fs.find("") == ["b/3.md", "b/a/1.md", "c/2.txt"]
    with pytest.raises(IsADirectoryError):
        fs.rm("b")
    fs.rm("**/*.md")
    assert fs.find("") == ["c/2.txt"]
