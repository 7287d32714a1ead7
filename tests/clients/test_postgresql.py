"""The extension, in a real PostgreSQL."""
import concurrent.futures
import datetime
import re
import threading

import psycopg2.errors
import pytest

import wire
from postgres import Postgres, keyed_orders
from programs import ROOT, eventually, frozen, make_key

STREAMS = """[streams.default]
aliases = ["orders"]
[streams.old]
epoch = 2020-06-01T00:00:00Z
[streams.compact]
layout = "compact"
workers = "12-13"
[streams.invoices]
kind = "counter"
max_tenants = 100
[streams.few]
kind = "counter"
max = 2
[streams.links]
kind = "code"
key_file = "../links.key"
"""


@pytest.fixture
def daemon(serve, folder):
    make_key(folder / "links.key")
    return serve(STREAMS)


@pytest.fixture
def database(stack, folder, daemon):
    return Postgres(stack, folder, snowgun_servers=daemon.address)


def test_the_manuals_sql_runs(database):
    examples = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/postgresql.md").read_text(), re.S)
    database.sql("DROP EXTENSION snowgun")
    for example in examples:
        database.sql(example)
    assert database.sql("SELECT count(*) FROM orders") == [1] and len(examples) >= 3


def test_ids_uuids_texts_and_tenants(database, daemon):
    sql, before = database.sql, daemon.take()
    ids = sql("SELECT snowgun_next('orders') FROM generate_series(1, 20000)")
    assert len(set(ids)) == 20000 and before < min(ids) and max(ids) < daemon.take()
    assert sql("SELECT snowgun_uuid7()")[0][14] == "7"
    assert re.fullmatch(r"ord_\w{27}", sql("SELECT snowgun_text('orders', 'ksuid', 'ord')")[0])
    assert len(sql("SELECT snowgun_text('links')")[0]) == 7
    uuid = "017F22E2-79B0-7CC3-98C4-DC0C0C07398F"
    for tenant, spellings in [("42", ["42", "'42'"]), ("Ærø", ["'Ærø'"]),
                              (uuid, [f"'{uuid}'", f"'{uuid}'::uuid"])]:
        daemon.operate("advance", "--stream", "invoices", "--tenant", tenant, "--to", 500)
        assert all(sql(f"SELECT snowgun_next('invoices', {each})")[0] > 500 for each in spellings)
    assert sql("SELECT snowgun_next('invoices', t) FROM generate_series(1, 2), "
               "generate_series(1, 20) t ORDER BY 1") == [1] * 20 + [2] * 20


@pytest.mark.parametrize("stream", ["default", "old"])
def test_from_an_id_to_its_time_and_back(database, stream):
    sql = database.sql
    [number] = sql("SELECT snowgun_next(%s)", stream)
    [time] = database.session()("SELECT snowgun_time(%s, %s)", number, stream)
    assert abs(time - datetime.datetime.now(datetime.timezone.utc)).total_seconds() < 30
    assert sql("SELECT snowgun_first_id(%s, %s)", time, stream) == [number >> 22 << 22]
    assert sql("SELECT snowgun_first_id('-infinity', %s)", stream) == [0]
    assert sql("SELECT snowgun_time('017f22e2-79b0-7cc3-98c4-dc0c0c07398f'::uuid)::text UNION ALL "
               "SELECT snowgun_time(gen_random_uuid())::text") == ["2022-02-22 19:22:22+00", None]


def test_errors_have_their_codes_and_leave_the_session_whole(database):
    errors = psycopg2.errors
    for call, error, words in [
            ("next('none')", errors.UndefinedObject, '"none".*unknown_stream'),
            ("next('few') FROM generate_series(1, 3)", errors.SequenceGeneratorLimitExceeded, ""),
            ("next('compact')", errors.NumericValueOutOfRange, "numeric"),
            ("next('invoices', '')", errors.InvalidParameterValue, "empty"),
            ("uuid7('invoices')", errors.InvalidParameterValue, "Snowflake"),
            ("time(1, 'invoices')", errors.InvalidParameterValue, "Snowflake"),
            ("text('default', 'uuid9')", errors.InvalidParameterValue, "uuid7"),
            ("first_id('infinity')", errors.InvalidParameterValue, "ends at 2094"),
            ("time(-1)", errors.InvalidParameterValue, "negative")]:
        with pytest.raises(error, match=f"(?s)snowgun: .*{words}"):
            database.sql(f"SELECT snowgun_{call}")
    assert database.sql("SELECT snowgun_next('invoices')") == [1]


def test_a_waiting_call_can_be_cancelled_and_times_out(database, daemon):
    sql = database.sql
    with frozen(daemon.process):
        sql("SET snowgun.timeout = '1h'")
        threading.Timer(0.3, sql.connection.cancel).start()
        with pytest.raises(psycopg2.errors.QueryCanceled, match="user request"):
            sql("SELECT snowgun_next()")
        sql("SET statement_timeout = 200")
        with pytest.raises(psycopg2.errors.QueryCanceled, match="statement timeout"):
            sql("SELECT snowgun_next()")
        sql("RESET statement_timeout; SET snowgun.timeout = 200")
        with pytest.raises(psycopg2.errors.SystemError, match=f"{daemon.address}: no answer"):
            sql("SELECT snowgun_next()")
    assert sql("RESET snowgun.timeout; SELECT snowgun_next()")[0] > 0


def test_only_a_superuser_names_the_servers_or_sees_the_keys_path(database):
    database.sql("CREATE ROLE plain; SET ROLE plain; SELECT snowgun_next()")
    for statement in ("SET snowgun.servers = '127.0.0.1:1'", "SHOW snowgun.key_file"):
        with pytest.raises(psycopg2.errors.InsufficientPrivilege):
            database.sql(statement)


def test_parallel_inserts_outlast_a_killed_server_and_a_new_key(stack, folder, serve):
    old, new = make_key(folder / "old", 1), make_key(folder / "new", 2)

    first, second = serve(keyed_orders("64-127", old, new)), serve(keyed_orders("0-63", old, new))
    key = folder / "postgres.key"
    key.write_text(old.read_text())
    key.chmod(0o600)
    database = Postgres(stack, folder, snowgun_servers=f"{first.address},{second.address}",
                        snowgun_key_file=key)
    database.own(key)
    database.sql("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowgun_next('orders'), n int)")
    stop = threading.Event()

    def insert(sql):
        while not stop.wait(0.002):
            sql("INSERT INTO t (n) SELECT generate_series(1, 50)")

    def goes_on(worker_is):
        def newest():
            return database.sql("SELECT coalesce(max(id), 0) FROM t")[0]
        start = wire.unix_ms(newest())
        eventually(lambda: any(each.done() for each in writers) or
                   wire.unix_ms(newest()) > start + 1200 and worker_is(wire.worker(newest())))
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(insert, database.session()) for _ in range(4)]
        try:
            goes_on(lambda worker: worker >= 64)
            first.kill()
            goes_on(lambda worker: worker < 64)
            key.write_text(new.read_text())
            database.reload()
            goes_on(lambda worker: worker < 64)
            second.configure(keyed_orders("0-63", new))
            second.operate("reload")
            goes_on(lambda worker: worker < 64)
        finally:
            stop.set()
    assert [each.result() for each in writers] == [None] * 4
    assert f"snowgun: ids now come from {second.address}" in database.log()
