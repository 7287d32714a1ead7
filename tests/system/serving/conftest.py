"""A link for a DPDK port."""
import pytest

from network import dpdk_config
from tap import Tap


@pytest.fixture
def link(network, stack, folder, make):
    server, client = network.pair()

    def made(*eal, **settings):
        return make(dpdk_config(*eal, **settings), host="198.18.0.1", namespace=server,
                    listen=["198.18.0.1", "[fd00::1]"], client_namespace=client)
    return made, Tap(stack, client, folder)
