"""Codes form no run: the number after one is another caller's."""


def test_a_call_for_many_gets_only_codes_that_were_granted(open_client, scripted):
    server, granted = scripted("code"), set()

    def scatter(reply):
        for at in reply.takes:
            status, count, value, step = reply.answers[at]
            reply.answers[at] = status, count, value * 1000, step
            granted.add(value * 1000)
        server.send(reply)
    server.deliver = scatter
    client = open_client(server, min_held=100).warm_up()
    for _ in range(5):
        assert set(client.take(10)) <= granted
