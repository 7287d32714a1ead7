"""The extension, in a real PostgreSQL."""
import concurrent.futures
import contextlib
import datetime
import pathlib
import re
import shutil
import signal
import threading
import time

import psycopg2.errors
import pytest

import wire
from postgres import PROGRAMS, Names, Postgres, keyed_orders
from programs import ROOT, eventually, frozen, make_key, run

STREAMS = """[streams.default]
aliases = ["orders"]
[streams.old]
epoch = 2020-06-01T00:00:00Z
[streams.compact]
layout = "compact"
workers = "12-13"
[streams.invoices]
kind = "counter"
max_tenants = 2000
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
    database.sql("DROP EXTENSION snowgun; CREATE ROLE app LOGIN; CREATE ROLE billing LOGIN")
    for example in examples:
        database.sql(example)
    assert database.sql("SELECT count(*) FROM orders") == [1] and len(examples) >= 5
    app, billing = database.session(user="app"), database.session(user="billing")
    database.sql("GRANT INSERT ON orders TO app")
    app("INSERT INTO orders DEFAULT VALUES")
    assert billing("SELECT next_invoice()") == [1]
    for sql, call in [(billing, "snowgun_next('orders')"), (app, "next_invoice()")]:
        with pytest.raises(psycopg2.errors.InsufficientPrivilege):
            sql(f"SELECT {call}")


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


def test_an_effect_sorts_after_its_cause(database, daemon):
    sql = database.sql
    sql("SET snowgun.max_age = '1min'; SELECT snowgun_next() FROM generate_series(1, 1000)")
    for ahead_ms in [0, 2] * 10:
        cause = daemon.take() + (ahead_ms << 22)
        ids = sql("SELECT snowgun_next_after('orders', %s) FROM generate_series(1, 50)", cause)
        assert len(set(ids)) == 50 and min(ids) > cause
    assert sql("SELECT snowgun_next_after('orders', NULL)") == [None]
    cause = daemon.take() + (1000 << 22)  # above any id that the session holds
    with frozen(daemon.process), pytest.raises(psycopg2.errors.QueryCanceled):
        sql("SET statement_timeout = 200; SELECT snowgun_next_after('orders', %s)", cause)


def status_of(task, field):
    return (task / "status").read_text().split(f"\n{field}:")[1].split()[0]


def backend_of(sql):
    return pathlib.Path(f"/proc/{sql.connection.get_backend_pid()}")


def test_a_tenant_costs_a_session_under_a_kilobyte(database):
    def private_bytes_after(first, last):
        """Each tenant takes enough values to be left holding some."""
        assert database.sql("SELECT max(snowgun_next('invoices', n / 8)) FROM generate_series(%s, "
                            "%s) n", first * 8, last * 8 + 7) == [8]
        return int(status_of(backend_of(database.sql), "RssAnon")) * 1024
    for first in (1, 9, 17, 25):
        warm = private_bytes_after(first, first + 7)
    assert (private_bytes_after(33, 1024) - warm) / (1024 - 32) < 1000


@pytest.mark.parametrize("stream", ["default", "old"])
def test_from_an_id_to_its_time_and_back(database, stream):
    sql = database.sql
    [number] = sql("SELECT snowgun_next(%s)", stream)
    [issued] = database.session()("SELECT snowgun_time(%s, %s)", number, stream)
    assert abs(issued - datetime.datetime.now(datetime.timezone.utc)).total_seconds() < 30
    assert sql("SELECT snowgun_first_id(%s, %s)", issued, stream) == [number >> 22 << 22]
    assert sql("SELECT snowgun_first_id('-infinity', %s)", stream) == [0]
    assert sql("SELECT snowgun_time('017f22e2-79b0-7cc3-98c4-dc0c0c07398f'::uuid)::text UNION ALL "
               "SELECT snowgun_time(gen_random_uuid())::text") == ["2022-02-22 19:22:22+00", None]


@pytest.mark.parametrize("version", ["", "VERSION '1'"], ids=["new", "updated"])
def test_every_function_takes_literals_and_untyped_parameters(database, version):
    sql = database.sql
    sql(f"DROP EXTENSION snowgun; CREATE EXTENSION snowgun {version}; CREATE SCHEMA ids; "
        "ALTER EXTENSION snowgun UPDATE; ALTER EXTENSION snowgun SET SCHEMA ids")

    def both_ways(name, *words):
        places = ", ".join(f"${each + 1}" for each in range(len(words)))
        literals = ", ".join(f"'{each}'" for each in words)
        sql(f"DEALLOCATE ALL; PREPARE call AS SELECT ids.snowgun_{name}({places})")
        return sql(f"SELECT ids.snowgun_{name}({literals})") + sql(f"EXECUTE call({literals})")
    [number], [uuid] = sql("SELECT ids.snowgun_next()"), sql("SELECT ids.snowgun_uuid7()")
    [issued] = sql("SELECT ids.snowgun_time(%s)", number)
    assert both_ways("time", number) == both_ways("time", number, "orders") == [issued] * 2
    assert sql("SELECT parameter_types::text FROM pg_prepared_statements") == ["{bigint,text}"]
    for spelling in (uuid, uuid.upper().replace("-", ""), f"{{{uuid}}}"):
        assert both_ways("time", spelling) == sql("SELECT ids.snowgun_time(%s::uuid)", uuid) * 2
    assert both_ways("time", uuid[:14] + "4" + uuid[15:]) == [None, None]
    assert sql("SELECT ids.snowgun_time(NULL)") == [None]
    assert both_ways("first_id", issued) == both_ways("first_id", issued, "orders") == \
        [number >> 22 << 22] * 2
    for tenant in (42, uuid, "acme"):
        assert both_ways("next", "invoices", tenant) == [1, 2]
    for call in [("next", "orders"), ("uuid7", "orders"), ("text", "orders", "typeid", "ord"),
                 ("next_after", "orders", number)]:
        assert len(set(both_ways(*call))) == 2


def test_a_number_that_is_no_id_of_the_stream_is_given_no_time(database):
    sql = database.sql
    [other_epoch] = sql("SELECT snowgun_next('old')")
    twitter = (round(time.time() * 1000) - 1288834974657) << 22
    [soon, later, first] = sql("SELECT snowgun_first_id(unnest(ARRAY[now() + '23h', now() + '25h', "
                               "'2025-01-01 00:00:01']))")
    for number in (other_epoch, twitter, later, 41000, first - 1):
        with pytest.raises(psycopg2.errors.InvalidParameterValue,
                           match=f'{number} is not an id of stream "default"'):
            sql("SELECT snowgun_time(%s)", number)
    assert sql("SELECT snowgun_first_id(snowgun_time(unnest(%s)))", [first, soon]) == [first, soon]


def test_an_idle_session_gives_nothing_from_before_an_advance(database, daemon):
    take = "SELECT snowgun_next('invoices') FROM generate_series(1, %s)"
    assert database.sql(take, 1000)[-1] == 1000
    eventually(lambda: database.sql(take, 1)[0] < daemon.granted("invoices"))
    daemon.operate("advance", "--stream", "invoices", "--to", 2_000_000)
    with frozen(daemon.process), pytest.raises(psycopg2.errors.SystemError, match="no answer"):
        database.sql("SET snowgun.timeout = 1000; " + take, 1)
    assert min(database.sql(take, 100)) > 2_000_000


CALLS = ["next()", "next('invoices')", "next('invoices', 'acme')", "next('invoices', 7)",
         "next('invoices', gen_random_uuid())", "text('links')", "uuid7()",
         "time(100000000000000000)", "first_id(now())"]
# Each goes by the grant of an older function.
ADDED_CALLS = {"time('100000000000000000')": "snowgun_time(bigint, text)",
               "next_after('orders', 1)": "snowgun_next(text)"}
TAKERS = ("snowgun_next(text), snowgun_next(text, text), snowgun_text, snowgun_time(bigint, text), "
          "snowgun_first_id")


def allowed(database, role, among=CALLS, **options):
    """The calls that work for that role."""
    sql, calls = database.session(user=role, **options), []
    for call in among:
        with contextlib.suppress(psycopg2.errors.InsufficientPrivilege):
            sql(f"SELECT snowgun_{call}")
            calls.append(call)
    return calls


def add_roles(database, version):
    database.sql(f"DROP EXTENSION snowgun; CREATE EXTENSION snowgun {version}; "
                 "CREATE ROLE reader LOGIN IN ROLE pg_read_all_data; "
                 "CREATE ROLE writers; CREATE ROLE app LOGIN IN ROLE writers")


@pytest.mark.parametrize("version", ["", "VERSION '1'"], ids=["new", "not yet updated"])
def test_a_role_needs_a_grant(database, daemon, version):
    add_roles(database, version)
    assert allowed(database, "reader") == allowed(database, "app") == []
    assert daemon.granted("invoices") == daemon.granted("default") == 0
    assert database.session(user="reader")("SELECT snowgun_time(gen_random_uuid())") == [None]
    database.sql("GRANT EXECUTE ON FUNCTION snowgun_next(text) TO writers")
    assert allowed(database, "app") == CALLS[:2]
    database.sql(f"GRANT EXECUTE ON FUNCTION {TAKERS} TO writers")
    assert allowed(database, "app") == CALLS and allowed(database, "reader") == []
    database.sql(f"REVOKE EXECUTE ON FUNCTION {TAKERS} FROM writers")
    assert allowed(database, "app") == []


def test_before_the_update_a_refusal_gives_the_commands_that_end_it(database):
    add_roles(database, "VERSION '1'")
    app = database.session(user="app")
    with pytest.raises(psycopg2.errors.InsufficientPrivilege) as refusal:
        app("SELECT snowgun_next()")
    database.sql(refusal.value.diag.message_hint.partition("run: ")[2])
    assert app("SELECT snowgun_next()")[0] > 0
    assert database.sql("SELECT has_function_privilege('reader', 'snowgun_next(text)', 'EXECUTE')"
                        ) == [False]


def test_grants_outlast_the_update_and_a_dump(database):
    add_roles(database, "VERSION '1'")
    database.sql(f"GRANT EXECUTE ON FUNCTION {TAKERS} TO writers; ALTER EXTENSION snowgun UPDATE")
    database.sql("CREATE DATABASE copy")
    run(f"{PROGRAMS}/psql", "-X", "-v", "ON_ERROR_STOP=1",
        database.url.replace("/postgres?", "/copy?"),
        input=run(f"{PROGRAMS}/pg_dump", database.url).stdout)
    for name in ("postgres", "copy"):
        assert allowed(database, "app", dbname=name) == CALLS
        assert allowed(database, "reader", dbname=name) == []
    database.sql("DROP DATABASE copy WITH (FORCE)")
    database.sql("DROP OWNED BY writers; DROP ROLE writers")
    assert allowed(database, "app") == []


@pytest.mark.parametrize("call", ADDED_CALLS)
def test_an_added_function_needs_no_grant_of_its_own(database, call):
    add_roles(database, "VERSION '1'")
    database.sql(f"GRANT EXECUTE ON FUNCTION {TAKERS} TO writers; ALTER EXTENSION snowgun UPDATE")
    assert allowed(database, "app", [call]) and not allowed(database, "reader", [call])
    assert database.session(user="reader")("SELECT snowgun_time(gen_random_uuid()::text)") == [None]
    database.sql(f"REVOKE EXECUTE ON FUNCTION {ADDED_CALLS[call]} FROM writers")
    assert not allowed(database, "app", [call])
    database.sql(f"GRANT EXECUTE ON FUNCTION {ADDED_CALLS[call]} TO PUBLIC")
    assert allowed(database, "reader", [call])


def test_a_grant_to_every_role_is_honoured(database):
    add_roles(database, "")
    database.sql(f"GRANT EXECUTE ON FUNCTION {TAKERS} TO PUBLIC")
    assert allowed(database, "reader") == CALLS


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
            ("next_after('orders', -1)", errors.InvalidParameterValue, "negative"),
            ("next_after('none', 1)", errors.UndefinedObject, "unknown_stream"),
            ("next_after('invoices', 1)", errors.InvalidParameterValue, "Snowflake"),
            ("next_after('links', 1)", errors.InvalidParameterValue, "Snowflake"),
            ("next_after('compact', 1)", errors.InvalidParameterValue, ""),
            ("next_after('orders', 9223372036854775807)", errors.InvalidParameterValue, "ahead"),
            ("time('-1')", errors.InvalidParameterValue, "negative"),
            ("time(-1)", errors.InvalidParameterValue, "negative")]:
        with pytest.raises(error, match=f"(?s)snowgun: .*{words}"):
            database.sql(f"SELECT snowgun_{call}")
    for text in ("", "12 34", "ord_01h455vb4pex5vsknk084sn02q", "z" * 32):
        with pytest.raises(errors.InvalidTextRepresentation):
            database.sql("SELECT snowgun_time(%s)", text)
    assert database.sql("SELECT snowgun_next('invoices')") == [1]


def test_a_waiting_call_can_be_cancelled_and_times_out(database, daemon):
    sql, onlooker = database.sql, database.session()

    def cancel_once_it_runs():
        eventually(lambda: onlooker("SELECT pid FROM pg_stat_activity WHERE state = 'active' AND "
                                    "query = 'SELECT snowgun_next()'"))
        sql.connection.cancel()
    with frozen(daemon.process):
        sql("SET snowgun.timeout = '1h'")
        threading.Thread(target=cancel_once_it_runs).start()
        with pytest.raises(psycopg2.errors.QueryCanceled, match="user request"):
            sql("SELECT snowgun_next()")
        sql("SET statement_timeout = 200")
        with pytest.raises(psycopg2.errors.QueryCanceled, match="statement timeout"):
            sql("SELECT snowgun_next()")
        sql("RESET statement_timeout; SET snowgun.timeout = 200")
        with pytest.raises(psycopg2.errors.SystemError, match=f"{daemon.address}: no answer"):
            sql("SELECT snowgun_next()")
    assert sql("RESET snowgun.timeout; SELECT snowgun_next()")[0] > 0


@pytest.fixture
def names(stack, network, folder):
    return Names(stack, network, folder)


@pytest.fixture
def by_name(names, stack, folder, daemon):
    """A database that knows its server by a name."""
    return Postgres(stack, folder, names.wrapper, snowgun_servers=f"ids.test:{daemon.port}")


@contextlib.contextmanager
def before_any_lookup_ends():
    start = time.monotonic()
    yield
    assert time.monotonic() - start < Names.SLOW / 2


def test_a_known_address_serves_through_a_reload_while_names_are_slow(by_name, names):
    sql = by_name.sql
    sql("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowgun_next())")
    sql("INSERT INTO t DEFAULT VALUES")
    with names.slow() as asked:
        for _ in range(3):
            by_name.reload()
            with before_any_lookup_ends():
                sql("INSERT INTO t SELECT FROM generate_series(1, 5000)")
        asked()
        # PostgreSQL's handlers must run in its own thread.
        for task in (backend_of(sql) / "task").iterdir():
            if task.name != backend_of(sql).name:
                blocked = int(status_of(task, "SigBlk"), 16)
                assert all(blocked >> each - 1 & 1 for each in (
                    signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGALRM,
                    signal.SIGTERM, signal.SIGURG))
    assert not sql.connection.notices


def test_and_the_new_address_is_used_once_the_lookup_ends(by_name, names, daemon, make):
    moved = make('[streams.default]\nworkers = "64-127"', host="127.0.0.2")
    moved.listen = [f"127.0.0.2:{daemon.port}"]
    daemon.restart('[streams.default]\nworkers = "0-63"')
    moved.start()

    def worker():
        with before_any_lookup_ends():
            return wire.worker(by_name.sql("SELECT snowgun_next()")[0])
    assert worker() < 64
    names.hosts.write_text("127.0.0.2 ids.test\n")
    with names.slow():
        by_name.reload()
        assert worker() < 64
        eventually(lambda: worker() >= 64)


@pytest.fixture(params=["a first lookup", "a new name"])
def must_look_up(request, by_name, names, daemon):
    """A session whose next call needs a name that has no address yet."""
    sql = by_name.session()
    sql("SET snowgun.timeout = '1h'")
    if request.param == "a new name":
        sql(f"SELECT snowgun_next(); SET snowgun.servers = 'other.test:{daemon.port}'")
        names.hosts.write_text("127.0.0.1 other.test\n")
    return sql


@pytest.mark.parametrize("how", ["user request", "statement timeout", "administrator command"])
def test_a_wait_for_a_name_can_be_ended(by_name, names, must_look_up, how):
    sql, pid = must_look_up, must_look_up.connection.get_backend_pid()
    sql(f"SET statement_timeout = {300 if how == 'statement timeout' else 0}")
    with concurrent.futures.ThreadPoolExecutor(1) as pool, names.slow() as asked, \
            before_any_lookup_ends():
        call = pool.submit(sql, "SELECT snowgun_next()")
        asked()
        if how == "user request":
            sql.connection.cancel()
        elif how == "administrator command":
            assert by_name.sql("SELECT pg_terminate_backend(%s, 10000)", pid) == [True]
        with pytest.raises(psycopg2.OperationalError):
            call.result()
    assert f"due to {how}" in by_name.log()
    assert not sql.connection.notices
    if not sql.connection.closed:
        sql("RESET statement_timeout")
        assert sql("SELECT snowgun_next()")[0] > 0
    assert "terminated by signal" not in by_name.log()


def test_interrupts_that_end_no_statement_do_not_end_it(names, must_look_up):
    must_look_up("SET client_connection_check_interval = 50; SET statement_timeout = '15s'")
    with names.slow():
        assert must_look_up("SELECT snowgun_next()")[0] > 0
    assert not must_look_up.connection.notices


def test_a_first_lookup_has_the_sessions_timeout_each_time(by_name, names):
    by_name.sql("SET snowgun.timeout = 300")
    with names.slow():
        for _ in range(2):
            start = time.monotonic()
            with before_any_lookup_ends(), \
                    pytest.raises(psycopg2.errors.SystemError, match="ids.test"):
                by_name.sql("SELECT snowgun_next()")
            assert time.monotonic() - start >= 0.3
    assert by_name.sql("RESET snowgun.timeout; SELECT snowgun_next()")[0] > 0


def test_the_old_servers_serve_while_a_new_name_is_slow(by_name, names, daemon, serve):
    daemon.restart('[streams.default]\nworkers = "0-63"')
    other = serve('[streams.default]\nworkers = "64-127"')
    names.hosts.write_text("127.0.0.1 ids.test other.test\n")
    timed_out, cancelled = by_name.session(), by_name.session()

    def worker(sql):
        return wire.worker(sql("SELECT snowgun_next()")[0])
    for sql, limit in [(timed_out, "snowgun.timeout"), (cancelled, "statement_timeout")]:
        sql("SET snowgun.prefetch = off; SELECT snowgun_next()")
        sql(f"SET snowgun.servers = 'other.test:{other.port}'; SET {limit} = 400")
    with names.slow(), before_any_lookup_ends():
        with pytest.raises(psycopg2.errors.QueryCanceled):
            worker(cancelled)
        assert all(worker(sql) < 64 for sql in [timed_out, cancelled] * 3)
    [warning] = timed_out.connection.notices
    assert "other.test" in warning and "what was in use stays" in warning
    eventually(lambda: worker(cancelled) >= 64, 30)


def test_only_a_superuser_names_the_servers_or_sees_the_keys_path(database):
    database.sql("SELECT snowgun_next(); CREATE ROLE plain; SET ROLE plain")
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


def test_a_new_key_may_reach_the_file_before_the_servers(stack, folder, serve):
    old, new, key = make_key(folder / "old", 1), make_key(folder / "new", 2), folder / "own"
    daemon = serve(keyed_orders("0-63", old))
    make_key(key, 3).write_text(old.read_text())
    database = Postgres(stack, folder, snowgun_servers=daemon.address, snowgun_key_file=key,
                        snowgun_prefetch="off")
    database.own(key)

    def goes_on():
        database.sql("SELECT snowgun_next('orders'), pg_sleep(0.1) FROM generate_series(1, 15)")
    goes_on()
    key.write_text(new.read_text())
    goes_on()
    database.reload()
    goes_on()
    database.reload(snowgun_key_file=folder / "missing")
    goes_on()
    assert "what was in use stays" in database.sql.connection.notices[0]
    daemon.configure(keyed_orders("0-63", new))
    daemon.operate("reload")
    goes_on()
    daemon.configure(keyed_orders("0-63", old))
    daemon.operate("reload")
    database.reload(snowgun_key_file=database.own(shutil.copy(old, folder / "other")))
    goes_on()
