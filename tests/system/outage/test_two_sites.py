"""Two data centres: with one store and a link that is cut, and with a store each."""
from application import Application
from load import Load
from programs import eventually, snowgun

HALF_OF_THE_CODES = 62**7 // 2


def test_both_sides_keep_issuing_while_the_link_to_the_one_store_is_cut(stack, shared, host_of):
    east, west = ([host_of(shared, f"{site}{n}") for n in (1, 2)] for site in ("east", "west"))
    applications = [Application(stack, site) for site in (east, west)]
    with Load(east + west, ("default", "tickets"), count=2) as load:
        load.outlast_leases(2)
        load.refused.clear()  # a counter's first blocks are small
        for host in west:
            host.link.is_cut = True
        load.outlast_leases(4)
        east.append(host_of(shared, "east3"))
        for host in west:
            host.link.is_cut = False
        eventually(lambda: "covered" not in east[0].operate("leases").stdout, 40)
        load.outlast_leases()
    assert not load.refused
    load.check()
    for each in applications:
        each.finish()
    assert not applications[0].ids & applications[1].ids


def test_a_code_stream_in_use_is_divided_between_two_stores(etcd, other_etcd, serve, streams):
    links = streams[streams.index("[streams.links]"):]
    east = serve(etcd.store() + links)
    codes = east.ids("--stream", "links", "-n", 2000)
    west = serve(f"{other_etcd.store()}{links}start = {HALF_OF_THE_CODES}")
    both = ("status", "--admin", east.admin, "--admin", west.admin)
    assert "overlap:" in snowgun(*both, status=1).stdout

    east.configure(f"{etcd.store()}{links}max = {HALF_OF_THE_CODES - 1}")
    east.operate("reload")
    eventually(lambda: snowgun(*both, status=None).returncode == 0)
    codes += west.ids("--stream", "links", "-n", 2000)
    codes += east.ids("--server", west.address, "--stream", "links", "-n", 2000)
    assert len(set(codes)) == 6000


def test_a_code_stream_ends_at_its_max(serve, streams):
    host = serve(streams[streams.index("[streams.links]"):] + "max = 9")
    assert len(set(host.ids("--stream", "links", "-n", 10))) == 10
    host.answers("exhausted", stream="links")
