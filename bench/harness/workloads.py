"""The frames that are replayed, the configuration that serves them, and a check of the replies."""
import dataclasses
import ipaddress
import pathlib
import random

from harness import packets
from harness.packets import MESSAGE, MESSAGE_SIZE, Station

FRAMES = 256
SERVERS = {4: ipaddress.ip_address("198.18.0.1"), 6: ipaddress.ip_address("fd00::1")}
NETWORKS = {4: [ipaddress.ip_network(f"10.{n}.0.0/16") for n in range(10)],
            6: [ipaddress.ip_network(f"fd00:{n + 1}::/64") for n in range(10)]}
TAKE, IDENTIFY, OK = 1, 3, 0x80
CAPTURES = pathlib.Path(__file__).resolve().parents[1] / "captures"

# Each is an IP version and a VLAN, or 0 for none.
PLAIN, TAGGED, IPV6, TAGGED_IPV6 = (4, 0), (4, 7), (6, 0), (6, 7)


@dataclasses.dataclass(frozen=True)
class Request:
    operation: int
    count: int
    tag: int
    argument: int
    stream: int

    def untagged(self) -> "Request":
        return dataclasses.replace(self, tag=0)


def messages_in(datagram: bytes) -> list[Request]:
    return [Request(*MESSAGE.unpack_from(datagram, at)[1:])
            for at in range(0, len(datagram) - MESSAGE_SIZE + 1, MESSAGE_SIZE)]


@dataclasses.dataclass(frozen=True)
class Asked:
    """One frame."""
    client: Station
    vlan: int
    requests: list[Request]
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
    captured: tuple[bytes, ...] = ()  # datagrams to send, in place of made-up ones

    def asked(self) -> list[Asked]:
        draw, keys = random.Random(1), random.Random(2)

        def one() -> Asked:
            version, vlan = draw.choice(self.shapes)
            client = Station(b"\x02" + draw.randbytes(5),
                             draw.choice(NETWORKS[version])[draw.randrange(1, 60000)],
                             draw.randrange(1024, 65536))
            if self.captured:
                *questions, take = messages_in(draw.choice(self.captured))
                count = draw.randint(1, self.most_ids)
                return Asked(client, vlan, [*questions, dataclasses.replace(take, count=count)], 0)
            stream, count = draw.choice(self.streams), draw.randint(1, self.most_ids)
            return Asked(client, vlan,
                         [Request(TAKE, count, draw.getrandbits(64), 0,
                                  packets.crc32c(stream.encode())) for _ in range(self.requests)],
                         keys.randrange(max(self.clients, 1)))
        return [one() for _ in range(FRAMES)]

    def counted(self) -> int:
        """How many of a frame's requests the daemon counts."""
        [count] = {sum(request.operation != IDENTIFY for request in each.requests)
                   for each in self.asked()}
        return count

    def payload(self, messages: list[bytes], key: int = 0) -> bytes:
        return packets.with_trailer(b"".join(messages), key) if self.signed else b"".join(messages)

    def frames(self) -> list[bytes]:
        return [packets.udp_frame(each.client, each.server(b"\x02\0\0\0\0\x01"), each.vlan,
                                  self.payload([packets.message(*dataclasses.astuple(request))
                                                for request in each.requests], each.key))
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
        """Every byte must be as expected, each stream's ids must rise, and a question must always
        get the same answer. Raises RuntimeError."""
        if len(replies) != FRAMES:
            raise RuntimeError(f"{self.title}: {len(replies)} of {FRAMES} frames were answered")
        unused: dict[int, int] = {}
        answers: dict[Request, tuple[int, int, int]] = {}
        for number, (each, reply) in enumerate(zip(self.asked(), replies), 1):
            size = len(each.requests) * MESSAGE_SIZE + packets.TRAILER_SIZE * self.signed
            messages = []
            for index, request in enumerate(each.requests):
                _, _, count, _, value, step = MESSAGE.unpack_from(reply[-size:],
                                                                  index * MESSAGE_SIZE)
                if request.operation != TAKE:
                    count, value, step = answers.setdefault(request.untagged(),
                                                            (count, value, step))
                elif value < unused.get(request.stream, 1):
                    raise RuntimeError(f"{self.title}: reply {number} goes back, to {value}")
                else:
                    count, step, unused[request.stream] = request.count, 1, value + request.count
                messages.append(packets.message(OK, count, request.tag, value, step))
            expected = packets.udp_frame(each.server(server_mac), each.client, each.vlan,
                                         self.payload(messages, each.key))
            if reply != expected:
                raise RuntimeError(
                    f"{self.title}: reply {number} is\n{reply.hex()}, not\n{expected.hex()}")


def sent_by(release: str, languages: tuple[str, ...], signed: bool, title: str) -> Workload:
    lines = [line.split() for line in (CAPTURES / f"{release}.txt").read_text().splitlines()]
    datagrams = [bytes.fromhex(text) for language, text in lines if language in languages]
    return Workload(title, signed=signed, captured=tuple(
        each for each in datagrams if signed == bool(len(each) % MESSAGE_SIZE)))


CPP, PORTS = ("cpp",), ("go", "java", "python")
MIXED = Workload("Mixed, behind 20 allowed networks", (PLAIN, TAGGED, IPV6, TAGGED_IPV6),
                 ("default", "orders", "events", "users"), most_ids=100, filtered=True)
SIGNED_TODAY = sent_by("current", CPP + PORTS, True, "The libraries', signed")
WORKLOADS = {
    "libraries": sent_by("current", CPP + PORTS, False, "The libraries' datagram"),
    "libraries-signed": SIGNED_TODAY,
    "prefetching-signed": dataclasses.replace(SIGNED_TODAY, title="The same, for 1 to 100 ids",
                                              most_ids=100),
    "0.2.0-cpp": sent_by("0.2.0", CPP, False, "That of 0.2.0's C++ library"),
    "0.2.0-cpp-signed": sent_by("0.2.0", CPP, True, "0.2.0's C++ one, signed"),
    "0.2.0-others": sent_by("0.2.0", PORTS, False, "That of 0.2.0's other libraries"),
    "0.2.0-others-signed": sent_by("0.2.0", PORTS, True, "0.2.0's others, signed"),
    "ipv4": Workload("One request, IPv4"),
    "vlan": Workload("With a VLAN tag", (TAGGED,)),
    "ipv6": Workload("In IPv6", (IPV6,)),
    "signed": Workload("Signed", signed=True),
    "2-requests": Workload("2 requests in a datagram", requests=2),
    "32-requests": Workload("32 requests in a datagram", requests=32),
    "mixed": MIXED,
    "mixed-signed": dataclasses.replace(MIXED, title="The same, signed", signed=True),
    "named": Workload("Signed by a named client", signed=True, clients=1),
    "mixed-named": dataclasses.replace(MIXED, title="Mixed, from 256 named clients", signed=True,
                                       clients=256),
}
