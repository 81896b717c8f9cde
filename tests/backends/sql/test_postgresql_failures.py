import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from scopefs.vfs.errors import Conflict, OutcomeUnknown, StorageError
from scopefs.vfs.volume import Expect, Put
from tests.backends.sql.proxy import Proxy
from tests.backends.sql.steps import put, within
from tests.servers.postgresql import execute


@pytest.fixture
def proxy(postgresql_server):
    with Proxy(postgresql_server.port) as started:
        yield started


@pytest.fixture(params=["url", "engine"])
def volume(request, proxy, postgresql_url, open_backend, make_engine):
    """Behind the proxy, with the file "a" in it."""
    url = proxy.in_front_of(postgresql_url)
    volume = open_backend(url if request.param == "url" else make_engine(url)).files("acme")
    put(volume, "a", b"old")
    return volume


def edit(volume, version):
    return volume.put("a", b"new", None, version)


@pytest.mark.parametrize("fault", ["lose request", "lose reply"])
def test_a_connection_dropped_at_any_step_of_a_write_gives_the_truth(volume, proxy, fault):
    for step in range(1, 6):
        before = put(volume, "a", b"old")
        proxy.on_request_number(step, fault)
        if (step, fault) == (5, "lose request"):
            with pytest.raises(OutcomeUnknown):
                edit(volume, before.version)
            assert volume.stat("a") == before
        else:
            assert edit(volume, before.version) == volume.read("a").info


def test_a_lost_commit_that_cannot_be_looked_up_is_unknown(volume, proxy):
    proxy.on_request(b"COMMIT\0", "lose reply and go away")
    with pytest.raises(OutcomeUnknown):
        edit(volume, volume.stat("a").version)
    proxy.refusing = False
    assert volume.read("a").data == b"new"


@pytest.mark.parametrize(
    ("step", "error", "left"),
    [
        (b"BEGIN", StorageError, b"old"),
        (b"INSERT", StorageError, b"old"),
        (b"COMMIT\0", OutcomeUnknown, b"new"),
    ],
)
def test_a_server_that_goes_silent_ends_a_write_truthfully(volume, proxy, step, error, left):
    proxy.on_request(step, "go silent")
    for seconds in (0.4, 10):  # A busy machine may not get as far as the step in the first.
        with within(seconds):
            outcomes = volume.apply([Put(path, b"new", None, Expect.ANYTHING) for path in "ab"])
        if proxy.silent:
            break
    assert [type(outcome) for outcome in outcomes] == [error, error]
    proxy.silent = False
    put(volume, "c")
    assert volume.read("a").data == left


def test_a_silent_server_ends_calls_that_have_no_deadline(volume, proxy, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("scopefs.backends.sql.session.PATIENCE_SECONDS", 0.2)
        proxy.silent = True
        for _connection in ("open", "new"):
            with pytest.raises(StorageError, match="did not answer"):
                volume.stat("a")
    proxy.silent = False
    assert volume.read("a").data == b"old"


def test_calls_take_few_round_trips(volume, proxy):
    def trips(call):
        before = proxy.requests
        call()
        return proxy.requests - before

    files = [put(volume, str(number)) for number in range(20)]
    feed = volume.follow()
    feed.poll()
    assert trips(feed.poll) == trips(lambda: volume.read("a")) == 1
    assert trips(lambda: list(volume.read_many(files))) == 1
    assert trips(lambda: put(volume, "deep/new/file")) == 5
    assert trips(feed.poll) == 1


def test_the_first_call_after_a_crash_works(
    postgresql_server, postgresql_url, open_backend, make_engine
):
    engine = make_engine(postgresql_url, pool_size=6)
    volumes = [open_backend(place).files("acme") for place in (postgresql_url, engine)]
    during = open_backend(postgresql_url.replace("postgres@", "postgres:hunter2@")).files("acme")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: put(volumes[0], str(number)), range(30)))
    with ExitStack() as held:
        for _ in range(6):
            held.enter_context(engine.connect())

    postgresql_server.stop("immediate")
    try:
        with pytest.raises(StorageError) as failure:
            put(during, "a")
    finally:
        postgresql_server.start()

    assert type(failure.value) is StorageError
    assert "127.0.0.1" not in failure.value.message
    assert "hunter2" not in "".join(traceback.format_exception(failure.value))
    for number, volume in enumerate(volumes):
        put(volume, f"after {number}")
    assert len(during.scan()) == 32


def test_a_role_with_only_select_reads_and_is_refused_writes(postgresql_url, open_backend):
    put(open_backend(postgresql_url).files("acme"), "a")
    execute(postgresql_url, "CREATE ROLE reader LOGIN")
    execute(postgresql_url, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader")
    backend = open_backend(postgresql_url.replace("postgres@", "reader@"))
    volume = backend.files("acme")
    assert (volume.read("a").data, backend.tenants()) == (b"text", ["acme"])
    assert list(volume.follow().poll().files) == ["a"]
    with pytest.raises(StorageError, match="refused permission") as failure:
        put(volume, "a")
    assert "scopefs_" not in failure.value.message


def test_a_role_confined_to_a_schema_makes_its_tables_there(postgresql_url, open_backend):
    execute(postgresql_url, "CREATE ROLE app LOGIN; CREATE SCHEMA agents AUTHORIZATION app")
    backend = open_backend(postgresql_url.replace("postgres@", "app@"), schema="agents")
    assert put(backend.files("acme"), "a").size == 4


def raise_in_writes(url, condition, *, timing):
    execute(
        url,
        f"""CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN {condition}; RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON scopefs_changes INITIALLY {timing}
            FOR EACH ROW EXECUTE FUNCTION fail()""",
    )


@pytest.mark.parametrize("timing", ["IMMEDIATE", "DEFERRED"])
def test_a_full_disk_before_or_at_the_commit_changes_nothing(volume, postgresql_url, timing):
    raise_in_writes(postgresql_url, "RAISE disk_full", timing=timing)
    with pytest.raises(StorageError, match="storage is full"):
        put(volume, "a")
    assert volume.read("a").data == b"old"


def test_a_databases_own_defaults_weaken_nothing(postgresql_url, open_backend):
    name = postgresql_url.rpartition("/")[2]
    for setting in ("synchronous_commit = off", "default_transaction_isolation = serializable"):
        execute(postgresql_url, f"ALTER DATABASE {name} SET {setting}")
    volume = open_backend(postgresql_url).files("acme")
    put(volume, "first")
    durable = "ASSERT current_setting('synchronous_commit') = 'on'"
    raise_in_writes(postgresql_url, durable, timing="DEFERRED")
    with ThreadPoolExecutor(8) as pool:
        create = [Put("a", b"", None, Expect.ABSENT)]
        outcomes = [outcome for [outcome] in pool.map(volume.apply, [create] * 16)]
    assert [type(outcome) for outcome in outcomes].count(Conflict) == 15
    assert volume.stat("a") in outcomes
