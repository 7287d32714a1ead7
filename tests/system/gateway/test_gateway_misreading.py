"""No client gets an answer that it could round or merge, nor ids that nobody asked for."""
import http.client
import json

import pytest

from application import Gateway
from chromium import open_browser
from javascript import REDIS_CLIENTS, script, with_redis
from programs import make_key, run
from sanitizers import also_under
from test_gateway import STREAMS, converse

MANY = "/ids?stream=invoices&n=10000"

# Each makes `ask(method, url)`, which gives the status and the body read as JSON.
FETCH = """const ask = async (method, url) => {
  const response = await fetch(url, {method});
  return [response.status, await response.json()]; };"""
NODE_HTTP = """const ask = (method, url) => new Promise(done => require('http').request(
  url, {method, agent: new (require('http').Agent)({keepAlive: true})}, async response =>
  done([response.statusCode, await require('stream/consumers').json(response)])).end());"""
GET_AND_POST = """const answers = [await ask('GET', url + '/id?stream=invoices')];
  for (let i = 0; i < 200; i++) answers.push(await ask('POST', url + '/id'));
  answers.push(await ask('POST', url + '/ids?n=800'));"""


@pytest.fixture
def start(stack, build, serve, folder):
    make_key(folder / "links.key")
    return lambda *flags, streams=STREAMS: Gateway(stack, build, [serve(streams)], *flags)


def counter_from(first):
    return f'[streams.c]\nkind = "counter"\nstart = {first}'


@pytest.mark.parametrize("library", REDIS_CLIENTS)
def test_javascript_gets_large_ids_as_strings(start, library):
    body = """const ids = [];
      for (let i = 0; i < 1000; i++) ids.push(await client.incr('default'));
      console.log(JSON.stringify([ids, await client.incr('invoices')]))"""
    ids, small = json.loads(with_redis(library, start().resp, body))
    assert len(set(ids)) == 1000 and all(isinstance(each, str) for each in ids) and small == 1


@pytest.mark.parametrize("library", REDIS_CLIENTS)
def test_the_change_to_strings_comes_before_any_rounding(start, library):
    first = 2**53 - 100
    body = "for (let i = 0; i < 200; i++) console.log(String(await client.incr('c')))"
    assert with_redis(library, start(streams=counter_from(first)).resp, body).split() == \
        [str(first + each) for each in range(200)]


def test_blocks_and_transactions_get_strings_too(start):
    first = 2**60
    body = """const replies = await client.multi().incr('c').incrby('c', 10).exec();
      console.log(replies[0][1], replies[1][1], await client.incrby('c', 10))"""
    assert with_redis("ioredis-5.4", start(streams=counter_from(first)).resp, body).split() == \
        [str(first + each) for each in (0, 10, 20)]


def kind_of_reply(gateway, library, stream="default"):
    request = f"CLIENT SETINFO LIB-NAME {library}\r\nINCR {stream}\r\nQUIT\r\n"
    return converse(gateway.resp, request.encode()).split()[1][:1]


def test_only_a_library_that_is_known_to_be_exact_gets_a_large_integer(start):
    gateway = start()
    for name in ("redis-py", "redis-py(django-redis_v6.0.0)", "valkey-py", "jedis", "Lettuce"):
        assert kind_of_reply(gateway, name) == b":", name
    for name in ("go-redis(,go1.22.1)", "GlideJS", "redis-pyjs", "ioredis(jedis)", "unheard-of"):
        assert kind_of_reply(gateway, name) == b"$", name


def test_an_operator_can_give_integers_to_all_as_far_as_the_protocol_has_them(start):
    gateway = start("--integer-replies",
                    streams=f'{counter_from(2**63 - 2)}\nmax = "{2**63 + 9}"')
    assert gateway.redis.incr("c") == 2**63 - 2
    assert [kind_of_reply(gateway, "ioredis", "c") for _ in range(2)] == [b":", b"$"]


def check_answers(gateway, answers):
    (refusal, said), *singles, (_, batch) = answers
    assert refusal == 405 and "use POST" in said["error"]
    ids = [body["id"] for _, body in singles] + batch["ids"]
    assert len(set(ids)) == 1000 and all(isinstance(each, str) for each in ids)
    assert gateway.daemon.granted("invoices") == 0


@pytest.mark.parametrize("runtime, ask", [("node", FETCH), ("bun", FETCH), ("node", NODE_HTTP)],
                         ids=["node-fetch", "bun-fetch", "node-http"])
def test_a_scripts_get_is_told_to_post_which_gives_strings(start, runtime, ask):
    gateway = start()
    check_answers(gateway, json.loads(script(runtime, f"""const url = '{gateway.url}';
        {ask} {GET_AND_POST} console.log(JSON.stringify(answers))""")))


def in_page(browser, body):
    return browser.execute_async_script(f"(async () => {{ {body} }})().then(arguments[0])")


def test_so_is_a_pages_but_a_person_can_open_the_address(start, stack, folder):
    gateway, browser = start(), open_browser(stack, folder)
    browser.get(f"{gateway.url}/id")
    assert int(in_page(browser, "return document.body.innerText")) > 2**53
    check_answers(gateway, in_page(browser, f"const url = ''; {FETCH} {GET_AND_POST} "
                                            "return answers"))


def test_a_page_of_another_origin_takes_nothing(start, stack, folder):
    gateway, browser = start(), open_browser(stack, folder)
    browser.get(f"http://{gateway.daemon.admin}/healthz")
    before = gateway.metric("requests_total", protocol="http")
    in_page(browser, f"""const url = '{gateway.url}{MANY}';
        for (const method of ['GET', 'POST']) await fetch(url, {{method, mode: 'no-cors'}});
        for (const tag of ['img', 'script', 'iframe']) await new Promise(done =>
          document.body.append(Object.assign(document.createElement(tag),
                                             {{src: url, onload: done, onerror: done}})));""")
    assert gateway.metric("requests_total", protocol="http") - before > 5
    assert gateway.daemon.granted("invoices") == 0


@also_under("asan")
def test_nor_does_a_head_a_prefetch_a_link_preview_or_a_body(start):
    gateway = start()
    opened = {"Sec-Fetch-Mode": "navigate", "Sec-Fetch-Site": "none"}
    for method, headers, status in [
            ("HEAD", {}, 405), ("GET", {**opened, "Sec-Fetch-Site": "cross-site"}, 403),
            ("GET", {**opened, "Sec-Purpose": "prefetch;prerender"}, 403),
            ("GET", {"Purpose": "prefetch"}, 403), ("POST", {"Origin": gateway.url}, 403),
            ("GET", {"User-Agent": "Mozilla/5.0"}, 405),
            ("GET", {"User-Agent": "Slackbot-LinkExpanding 1.0"}, 405),
            ("GET", {"Sec-Fetch-Mode": "cors", "Accept": "application/json"}, 405)]:
        assert gateway.get(MANY, method=method, headers=headers)[0] == status, headers
    for body in (b"tenant=7", iter([b"tenant", b"=7"])):
        status, said = gateway.get(MANY, data=body)
        assert status == 413 and "in the URL" in said
    assert gateway.daemon.granted("invoices") == 0
    assert [gateway.get(path, method="HEAD")[0] for path in ("/healthz", "/readyz")] == [200, 200]


@also_under("asan")
def test_a_post_gives_lines_to_curl_and_to_whoever_asks_for_them(start):
    gateway, path, own = start(), "/ids?stream=invoices&n=2", {"User-Agent": "billing/1.0"}
    assert run("curl", "-s", "--noproxy", "*", "-XPOST", gateway.url + path).stdout == "1\n2\n"
    assert gateway.get(path, method="POST", headers=own) == (200, '{"ids":["3","4"]}\n')
    assert gateway.get(path, method="POST", headers={**own, "Accept": "text/plain"})[1] == "5\n6\n"
    assert gateway.get(path, data=iter([]))[1] == "7\n8\n"
    assert gateway.get(f"{path}&format=binary", method="POST", headers=own)[1] == \
        "\0" * 7 + "\x09" + "\0" * 7 + "\x0a"


@pytest.mark.parametrize("headers", [{}, {"Connection": "close"}, {"Connection": "keep-alive"}])
def test_a_client_with_no_name_must_post_and_gets_strings(start, stack, headers):
    gateway = start()
    connection = http.client.HTTPConnection("127.0.0.1", gateway.http, timeout=10)
    stack.callback(connection.close)

    def ask(method):
        connection.request(method, "/ids?stream=invoices&n=2", headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    status, said = ask("GET")
    assert status == 405 and "use POST" in said and gateway.daemon.granted("invoices") == 0
    assert ask("POST") == (200, '{"ids":["1","2"]}\n')


def test_no_cache_may_keep_an_answer(start, stack):
    connection = http.client.HTTPConnection("127.0.0.1", start().http, timeout=10)
    stack.callback(connection.close)
    connection.request("GET", "/id", headers={"User-Agent": "curl/8"})
    response = connection.getresponse()
    assert int(response.read()) > 2**53
    assert (response.headers["Cache-Control"], response.headers["Vary"]) == ("no-store", "*")
