"""A loopback of this process's own, on which the kernel counts what the store sends to hosts."""
import ctypes
import json
import os
import pathlib

from harness.servers import Unavailable, output_of

# etcd's JSON gateway talks to etcd itself on the same port, but at 127.0.0.1, so it is not counted.
STORE_ADDRESS, STORE_PORT = "127.0.0.2", 2379
CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
# IP's 20 bytes, TCP's 20, and 12 for its timestamps.
PACKET_HEADERS = 52


def isolate() -> None:
    """The namespace has no name, so it goes with its last process. Every port in it is free."""
    user, group = os.geteuid(), os.getegid()
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.unshare(CLONE_NEWNET | (CLONE_NEWUSER if user != 0 else 0)) != 0:
        raise Unavailable(f"a network namespace cannot be made: {os.strerror(ctypes.get_errno())}")
    if user != 0:
        for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"),
                           ("gid_map", f"0 {group} 1")):
            pathlib.Path("/proc/self", name).write_text(text)
    output_of(["ip", "link", "set", "lo", "up"])
    output_of(["nft", "-f", "-"], f"""table ip fleet {{
        counter from_store {{}}
        chain arriving {{
            type filter hook input priority 0
            ip saddr {STORE_ADDRESS} tcp sport {STORE_PORT} counter name from_store
        }}
    }}\n""")


def bytes_from_store() -> int:
    """TCP's payload so far, on every connection that there has been."""
    listed = json.loads(output_of("nft --json list counter ip fleet from_store".split()))
    counter = listed["nftables"][-1]["counter"]
    return int(counter["bytes"] - PACKET_HEADERS * counter["packets"])
