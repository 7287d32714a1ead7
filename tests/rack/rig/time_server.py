"""Tells this machine's time over SNTP, and never sets it. Usage: time_server.py ADDRESS"""
import socket
import struct
import sys
import time

SO_TIMESTAMPNS = 35


def stamp(unix_ns):
    return struct.pack(">Q", ((unix_ns + 2208988800 * 10**9) << 32) // 10**9 % 2**64)


def serve(address):
    link = socket.socket(type=socket.SOCK_DGRAM)
    # The kernel's time of arrival, since this process may wait long for a CPU.
    link.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
    link.bind((address, 123))
    while True:
        request, [(_, _, arrival)], _, client = link.recvmsg(48, 64)
        seconds, nanoseconds = struct.unpack("qq", arrival)
        received = stamp(seconds * 10**9 + nanoseconds)
        # Version 4 and server mode, stratum 1, the client's interval, a precision of 1 µs.
        head = struct.pack(">BBBb8x4s", 0x24, 1, request[2], -20, b"LOCL")
        link.sendto(head + received + request[40:48] + received + stamp(time.time_ns()), client)


if __name__ == "__main__":
    serve(sys.argv[1])
