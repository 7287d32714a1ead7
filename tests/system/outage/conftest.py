"""Hosts with every kind of stream, each of which can be cut off from its store."""
import pytest

from link import Link
from programs import eventually, make_key


@pytest.fixture
def streams(folder):
    return ('[streams.default]\n[streams.tickets]\nkind = "counter"\nmax_tenants = 10\n'
            f'[streams.links]\nkind = "code"\nkey_file = "{make_key(folder / "links.key")}"\n')


@pytest.fixture
def host_of(stack, serve, streams):
    """Starts a host, and waits for its cover. Its `link` leads to the store."""
    def started(store, name, streams=streams, **keys):
        link = Link(stack, store.urls[0])
        host = serve(f'name = "{name}"\n{store.store(urls=[link.url], **keys)}{streams}')
        stack.callback(setattr, link, "is_cut", False)
        host.link = link
        eventually(lambda: (host.stream("default")["cover_s"] or 0) > 4)
        return host
    return started
