"""A client with much in use spares servers that do not answer."""
import time

import pytest

from programs import eventually

MOST_A_SECOND = 50


@pytest.mark.parametrize("kind, many", [("counter", ("tenants", 1000, "default")),
                                        ("snowflake", ("streams", 1000, "s"))],
                         ids=["tenants", "streams"])
def test_silent_servers_get_few_datagrams_however_much_is_in_use(open_client, scripted, kind, many):
    servers = scripted(kind), scripted(kind, position=10**6)
    client = open_client(*servers, max_age_ms=2000)
    client.ask(*many)
    for server in servers:
        server.silent = True
    time.sleep(2)  # by now all that it holds is due to be confirmed or replaced

    def heard():
        return sum(len(server.heard) for server in servers)
    before, began = heard(), time.monotonic()
    time.sleep(2)
    assert heard() - before < MOST_A_SECOND * (time.monotonic() - began)

    for server in servers:
        server.silent = False
    eventually(lambda: any(client.statistics().healthy.values()))
    assert client.next() and client.statistics().failures == 0
