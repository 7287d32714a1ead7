#!/usr/bin/python3
"""The client libraries, the gateway and the PostgreSQL extension, each beside a yardstick.

Run tools/test.sh first, which builds what this needs. The rows are:

  speed     the mean time of an id, to that of a local generator
  previous  the rate of ids in each language, and of the gateway's INCR, to the last release's
  tail      the p99.9 at 10,000 ids/s in C++, Go and Java, to a bare atomic's; 20 s a round for each
  syscalls  the system calls of a C++ caller at that rate; it needs strace
  threads   two C++ threads to one, on ids already held
  bursts    the empty calls of a PollingClient with min_held
  far       900 counter values a second over a round trip of 250 ms
  idle      the CPU of an idle client that has used 2,000 streams
  codes     a code in Python, to a counter value
  waits     the calls that wait for a server, at various gaps and in new processes
  inserts   inserts into PostgreSQL, to those with nextval
"""
import argparse
import pathlib
import tempfile

from client_parts import insert_rows, speed_rows, stall_rows, supply_rows
from client_parts.programs import PREVIOUS, ROOT, current_release
from client_parts.rig import Rig, daemon
from harness.servers import clean_up_on_signals

# `inserts` is last, since it pins this process.
ROWS = {"speed": speed_rows.speed, "previous": speed_rows.previous, "tail": stall_rows.tail,
        "syscalls": stall_rows.system_calls, "threads": speed_rows.threads,
        "bursts": stall_rows.bursts, "far": supply_rows.far, "idle": supply_rows.idle,
        "codes": speed_rows.codes, "waits": stall_rows.waits, "inserts": insert_rows.inserts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=ROWS, nargs="+", default=ROWS, metavar="ROW")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--previous-in", type=pathlib.Path, metavar="FOLDER",
                        default=ROOT / "build/previous-optimised",
                        help=f"where {PREVIOUS} is built, the first time that it is needed")
    arguments = parser.parse_args()
    clean_up_on_signals()
    with tempfile.TemporaryDirectory(prefix="snowgun-") as name, daemon() as server:
        folder = pathlib.Path(name)
        rig = Rig(folder, server.address, arguments.rounds, current_release(folder),
                  arguments.previous_in.resolve())
        for row, measure in ROWS.items():
            if row in arguments.only:
                measure(rig)


if __name__ == "__main__":
    main()
