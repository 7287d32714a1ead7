"""The frames that are replayed, the configuration that serves them, and a check of the replies."""
import dataclasses
import ipaddress
import random

from harness import packets
from harness.packets import MESSAGE, MESSAGE_SIZE, Station

FRAMES = 256
SERVERS = {4: ipaddress.ip_address("198.18.0.1"), 6: ipaddress.ip_address("fd00::1")}
NETWORKS = {4: [ipaddress.ip_network(f"10.{n}.0.0/16") for n in range(10)],
            6: [ipaddress.ip_network(f"fd00:{n + 1}::/64") for n in range(10)]}
TAKE, OK = 1, 0x80

# Each is an IP version and a VLAN, or 0 for none.
PLAIN, TAGGED, IPV6, TAGGED_IPV6 = (4, 0), (4, 7), (6, 0), (6, 7)


@dataclasses.dataclass(frozen=True)
class Asked:
    """One frame's requests, which differ only in their tags."""
    client: Station
    vlan: int
    stream: str
    count: int
    tags: list[int]
    key: int

    def server(self, mac: bytes) -> Station:
        return Station(mac, SERVERS[self.client.address.version], 7460)


@dataclasses.dataclass(frozen=True)
class Workload:
    title: str
    shapes: tuple[tuple[int, int], ...] = (PLAIN,)
    streams: tuple[str, ...] = ("default",)
    most_ids: int = 1
    requests: int = 1  # in each datagram
    signed: bool = False
    filtered: bool = False
    clients: int = 0  # named ones, each with a key, and a limit that it does not reach

    def asked(self) -> list[Asked]:
        draw, keys = random.Random(1), random.Random(2)

        def one() -> Asked:
            version, vlan = draw.choice(self.shapes)
            client = Station(b"\x02" + draw.randbytes(5),
                             draw.choice(NETWORKS[version])[draw.randrange(1, 60000)],
                             draw.randrange(1024, 65536))
            return Asked(client, vlan, draw.choice(self.streams), draw.randint(1, self.most_ids),
                         [draw.getrandbits(64) for _ in range(self.requests)],
                         keys.randrange(max(self.clients, 1)))
        return [one() for _ in range(FRAMES)]

    def payload(self, messages: list[bytes], key: int = 0) -> bytes:
        return packets.with_trailer(b"".join(messages), key) if self.signed else b"".join(messages)

    def frames(self) -> list[bytes]:
        return [packets.udp_frame(each.client, each.server(b"\x02\0\0\0\0\x01"), each.vlan,
                                  self.payload([packets.message(
                                      TAKE, each.count, tag, 0,
                                      packets.crc32c(each.stream.encode())) for tag in each.tags],
                                      each.key))
                for each in self.asked()]

    def config(self, cores: int) -> str:
        """It goes on from the [dataplane] table. No stream can run short of ids."""
        allowed = [str(each) for family in NETWORKS.values() for each in family]
        return (f'listen = ["{SERVERS[4]}", "[{SERVERS[6]}]"]\n'
                + ('key_files = "0.key"\n' if self.signed and not self.clients else "")
                + (f"allow = {allowed}\n" if self.filtered else "")
                + "".join(f'[streams.{name}]\nworkers = "0-1023"\n'
                          f"workers_per_core = {1024 // cores}\n" for name in self.streams)
                + "".join(f'[clients.c{key}]\nkey_files = "{key}.key"\n'
                          f"streams = {list(self.streams)}\nmax_ids_per_s = {10**10}\n"
                          for key in range(self.clients)))

    def check(self, replies: list[bytes], server_mac: bytes) -> None:
        """Every byte must be as expected, and each stream's ids must rise. Raises RuntimeError."""
        if len(replies) != FRAMES:
            raise RuntimeError(f"{self.title}: {len(replies)} of {FRAMES} frames were answered")
        unused = dict.fromkeys(self.streams, 1)
        size = self.requests * MESSAGE_SIZE + (packets.TRAILER_SIZE if self.signed else 0)
        for number, (each, reply) in enumerate(zip(self.asked(), replies), 1):
            messages = []
            for index, tag in enumerate(each.tags):
                first = MESSAGE.unpack_from(reply[-size:], index * MESSAGE_SIZE)[4]
                if first < unused[each.stream]:
                    raise RuntimeError(f"{self.title}: reply {number} goes back, to {first}")
                unused[each.stream] = first + each.count
                messages.append(packets.message(OK, each.count, tag, first, 1))
            expected = packets.udp_frame(each.server(server_mac), each.client, each.vlan,
                                         self.payload(messages, each.key))
            if reply != expected:
                raise RuntimeError(
                    f"{self.title}: reply {number} is\n{reply.hex()}, not\n{expected.hex()}")


MIXED = Workload("Mixed, behind 20 allowed networks", (PLAIN, TAGGED, IPV6, TAGGED_IPV6),
                 ("default", "orders", "events", "users"), most_ids=100, filtered=True)
WORKLOADS = {
    "ipv4": Workload("One request, IPv4"),
    "vlan": Workload("With a VLAN tag", (TAGGED,)),
    "ipv6": Workload("In IPv6", (IPV6,)),
    "signed": Workload("Signed", signed=True),
    "32-requests": Workload("32 requests in a datagram", requests=32),
    "mixed": MIXED,
    "mixed-signed": dataclasses.replace(MIXED, title="The same, signed", signed=True),
    "named": Workload("Signed by a named client", signed=True, clients=1),
    "mixed-named": dataclasses.replace(MIXED, title="Mixed, from 256 named clients", signed=True,
                                       clients=256),
}
