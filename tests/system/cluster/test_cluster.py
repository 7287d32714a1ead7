"""Three daemons and three members of a store under load, through every kind of fault."""
import signal

import pytest

from ensemble import Ensemble
from etcd import Etcd
from load import Load
from network import inside
from programs import eventually, make_key, run

STREAMS = {"default": 'workers = "0-47"', "tickets": 'kind = "counter"',
           "links": 'kind = "code"\nkey_file = "../links.key"'}


def nft(namespace, rules):
    with inside(namespace):
        run("nft", "-f", "-", input=rules)


@pytest.mark.parametrize("kind", [Etcd, Ensemble], ids=["etcd", "zookeeper"])
def test_no_id_repeats_through_a_storm(stack, folder, network, serve, kind):
    make_key(folder / "links.key")
    space = network.namespace()
    store = kind(stack, folder, members=3, namespace=space).start()
    config = store.store("6s", max_outage="3s") + "".join(
        f"[streams.{name}]\n{keys}\n" for name, keys in STREAMS.items())
    # Each daemon has a group of its own, by which nftables tells their connections apart.
    daemons = [serve(config, clock=0, namespace=space, client_namespace=space,
                     wrapper=["setpriv", f"--regid={60000 + number}", "--clear-groups"])
               for number in range(3)]

    def all_serve(load):
        before = {key: len(replies) for key, replies in load.granted.items()}
        eventually(lambda: all(load.grants(each, name) > before.get((each, name), 0) + 20
                               for each in daemons for name in STREAMS), 40)

    with Load(daemons, list(STREAMS), count=1000) as load:
        all_serve(load)
        load.outlast_leases()  # by when the codes' blocks too have grown to the load
        load.refused.clear()
        store.kill(store.leader())
        load.outlast_leases()
        assert not load.refused
        store.start()

        daemons[0].process.send_signal(signal.SIGSTOP)
        nft(space, "table ip cut { chain out { type filter hook output priority 0; "
                   "meta skgid 60001 tcp dport { %s } drop; }; }"
                   % ",".join(url.split(":")[-1] for url in store.urls))
        daemons[2].kill()
        daemons[1].answers("no_lease")
        daemons[2].set_clock(-1.5)
        daemons[2].start()
        eventually(lambda: daemons[2].operate("leases").stdout.count(" free ") >= 2, 40)
        daemons[1].set_clock(-30)
        daemons[0].set_clock(3600)
        nft(space, "delete table ip cut")
        daemons[0].process.send_signal(signal.SIGCONT)
        for daemon in daemons[:2]:
            daemon.answers("clock_fault")
            daemon.set_clock(0)
        all_serve(load)

        for daemon in daemons:
            daemon.kill()
        store.kill(store.leader())
        for daemon in reversed(daemons):
            daemon.launch()
        all_serve(load)
    load.check(scrambled=["links"])
