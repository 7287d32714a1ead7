"""Frames on a link: made by hand, and read by tshark."""
import contextlib
import ipaddress
import socket
import struct

from network import inside
from programs import run


def _checksum(data):
    return 0xFFFF - int.from_bytes(data, "big") % 0xFFFF


def udp_frame(macs, source, destination, port, payload, vlan=None, checksum=None):
    """`macs` are the destination's and the source's. The checksum is right unless one is given."""
    addresses = ipaddress.ip_address(source).packed + ipaddress.ip_address(destination).packed
    head = struct.pack(">3H", 40000, port, 8 + len(payload))
    if checksum is None:
        checksum = _checksum(addresses + b"\0\x11" + head[4:] + head + payload)
    udp = head + struct.pack(">H", checksum) + payload
    if ":" in source:
        ip = struct.pack(">HIHBB", 0x86DD, 6 << 28, len(udp), 17, 64)
    else:
        fields = struct.pack(">HHIBB", 0x4500, 20 + len(udp), 0, 64, 17)
        ip = b"\x08\0" + fields + struct.pack(">H", _checksum(fields + addresses))
    tag = struct.pack(">HH", 0x8100, vlan) if vlan else b""
    return bytes.fromhex("".join(macs).replace(":", "")) + tag + ip + addresses + udp


class Tap:
    """Sends frames from the client's end, and keeps those that arrive there."""

    def __init__(self, stack, namespace, folder, interface="c0"):
        with inside(namespace):
            self.socket = stack.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW,
                                                            socket.htons(3)))
        self.socket.bind((interface, 0))
        self.socket.setsockopt(263, 8, 1)  # PACKET_AUXDATA, since the kernel takes VLAN tags off
        self.socket.setblocking(False)
        self.path = folder / "frames.pcap"
        self.path.write_bytes(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 1))

    def read(self, display_filter, *fields):
        with self.path.open("ab") as capture, contextlib.suppress(BlockingIOError):
            while True:
                frame, [(_, _, extra)], _, address = self.socket.recvmsg(2048, 64)
                if address[2] != socket.PACKET_OUTGOING:
                    tag = struct.unpack("<16xH2x", extra)[0]
                    frame = frame[:12] + struct.pack(">HH", 0x8100, tag) * (tag > 0) + frame[12:]
                    capture.write(struct.pack("<8xII", len(frame), len(frame)) + frame)
        return run("tshark", "-nr", self.path, "-oip.check_checksum:TRUE",
                   "-oudp.check_checksum:TRUE", "-Y", display_filter, "-Tfields",
                   *(f"-e{each}" for each in fields or ["frame.number"])).stdout.split()
