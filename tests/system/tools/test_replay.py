"""bench/replay.py. Nothing here depends on how fast anything goes."""
import dataclasses
import json
import os
import sys

import pytest

from programs import BUILD, BUILDS, ROOT, VECTORS, eventually, require_clients, run

sys.path.append(str(ROOT / "bench"))
from harness import packets, replayers  # noqa: E402
from harness.servers import SERVER_CPU  # noqa: E402
from harness.workloads import CAPTURES, SERVERS, WORKLOADS, messages_in  # noqa: E402


def replay(*arguments, **options):
    return run(sys.executable, ROOT / "bench/replay.py", "--rounds=1", "--seconds=0.3", *arguments,
               timeout=120, **options)


@pytest.mark.parametrize("vectors", VECTORS)
def test_a_port_answers_full_bursts_of_every_kind_of_frame_to_the_byte(vectors):
    build = replayers.Build(BUILD, f'vectors = "{vectors}"\nidle = "sleep"')
    assert {replayers.check_replies(build, each) for each in WORKLOADS.values()} == {vectors}


@pytest.mark.parametrize("name", [name for name, each in WORKLOADS.items()
                                  if each.captured and each.most_ids == 1])
def test_a_captured_datagram_is_replayed_as_it_was_sent(name):
    workload = WORKLOADS[name]
    assert {frame[42:] for frame in workload.frames()} == set(workload.captured)


def test_prefetching_changes_only_the_count_of_a_captured_take():
    workload = WORKLOADS["prefetching-signed"]
    sent = [messages_in(frame[42:]) for frame in workload.frames()]
    assert {(question, dataclasses.replace(take, count=1)) for question, take in sent} == \
        {tuple(messages_in(each)) for each in workload.captured}
    assert len({take.count for _, take in sent}) > 50


def test_the_libraries_still_send_what_was_captured():
    def untagged(text):
        return [(language, len(digits), [each.untagged()
                                         for each in messages_in(bytes.fromhex(digits))])
                for language, digits in map(str.split, text.splitlines())]
    require_clients()
    sent = untagged(run(sys.executable, ROOT / "bench/capture.py", "--build", BUILDS,
                        timeout=120).stdout)
    assert len(sent) == 8 and sent == untagged((CAPTURES / "current.txt").read_text())


def test_frames_that_any_stage_drops_or_answers_leave_the_rest_of_their_burst_alone(folder):
    workload = WORKLOADS["mixed-signed"]
    frames = []
    for number, (each, good) in enumerate(zip(workload.asked(), workload.frames())):
        stranger = dataclasses.replace(each.client, address=each.server(b"").address + 9)
        request = packets.message(1, 1, 0, 0, 0)
        frames += [good, [
            good[:-1], good[:-1] + bytes([good[-1] ^ 1]),
            packets.udp_frame(stranger, each.server(bytes(6)), 0, workload.payload([request])),
            packets.udp_frame(each.client, each.server(bytes(6)), 0, request + bytes(16)),
            packets.udp_frame(each.client, each.server(bytes(6)), 0, workload.payload([bytes(32)])),
            good[:12] + bytes.fromhex("0806 0001 0800 0604 0001") + good[6:12] + bytes(10)
            + SERVERS[4].packed][number % 6]]
    packets.write_capture(folder / "requests", frames)
    with replayers.started(replayers.Build(BUILD, 'idle = "sleep"'), workload, folder,
                           f"rx_pcap={folder}/requests,tx_pcap={folder}/replies",
                           [SERVER_CPU]) as status:
        eventually(lambda: status()["cores"][0]["datagrams"] == len(frames))
        eventually(lambda: sum(status()["cores"][0]["drops"].values()) == 5 * 43 - 1)
        last = status()
    assert {reason: count for reason, count in last["cores"][0]["drops"].items() if count} == \
        {"truncated": 43, "checksum": 43, "not_allowed": 43, "trailer": 43, "magic": 42}
    sent = [frame for frame in packets.read_capture(folder / "replies") if not frame[0] & 1]
    replies = [frame for frame in sent if frame[12:14] != b"\x08\x06"]
    assert len(sent) - len(replies) == 42
    workload.check(replies, bytes.fromhex(last["port"]["mac"].replace(":", "")))


def test_the_check_notices_a_wrong_byte_a_repeated_id_and_a_missing_reply():
    workload, mac = WORKLOADS["signed"], bytes(6)

    def replies(firsts):
        return [packets.udp_frame(each.server(mac), each.client, 0, workload.payload(
            [packets.message(0x80, 1, each.requests[0].tag, first, 1)]))
            for each, first in zip(workload.asked(), firsts)]
    good = replies(range(1, 257))
    workload.check(good, mac)
    for bad, complaint in [(good[:-1], "255 of 256"), (replies([1, *range(1, 256)]), "goes back"),
                           ([good[0][:-1] + bytes([good[0][-1] ^ 1]), *good[1:]], "1 is")]:
        with pytest.raises(RuntimeError, match=complaint):
            workload.check(bad, mac)


@pytest.mark.parametrize("flags, sides", [([], 2 + replayers.can_pack_testpmd()),
                                          (["--against", BUILD], 2), (["--two-cores"], 2)])
def test_each_race_counts_frames_on_every_side(flags, sides):
    [rates] = json.loads(replay("--json", *flags, "mixed-signed").stdout)["mixed-signed"]
    assert len(rates) == sides and min(rates) > 0


def test_it_needs_no_privilege():
    """Root keeps its files here, but no capability: above all, not that of locking memory."""
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    result = run(*unprivileged, sys.executable, ROOT / "bench/replay.py", "--rounds=1",
                 "--seconds=0.3", "ipv4")
    assert "To testpmd" in result.stdout


def test_it_names_a_wrong_argument(folder):
    assert "no frames called ipv5" in replay("ipv5", status=2).stderr
    assert "has no snowgund" in replay("--against", folder, status=2).stderr
