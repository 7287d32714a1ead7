"""A counter value that is taken and never used is a gap."""


def test_a_call_for_more_than_a_datagram_brings_takes_no_more_than_it_gets(open_client, scripted):
    server, arrived = scripted("counter", max_batch=100), []

    def one_by_one(reply):
        arrived.append(reply)
        server.send(reply, after=0.005 * len(arrived))
    server.deliver = one_by_one
    used = len(open_client(server).take(100_000))
    server.catch_up()
    assert server.granted <= 2 * used
