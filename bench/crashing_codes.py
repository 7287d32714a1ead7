#!/usr/bin/python3
"""Daemons with file stores, each with its own start, crash at random while making short codes."""
import argparse
import contextlib
import json
import pathlib
import random
import subprocess
import sys
import tempfile
import time

from harness.servers import BUILD, make_store, output_of, unused_ports


class Issuer:
    """A daemon, and a client that writes its share of the codes to a file."""

    def __init__(self, folder: pathlib.Path, start: int, step: int, port: int, share: int) -> None:
        config = folder / f"{start}.toml"
        config.write_text(f'state_dir = "{start}"\n[streams.default]\nkind = "code"\n'
                          f'key_file = "key"\nstart = {start}\nstep = {step}\n')
        make_store(config)
        address = f"127.0.0.1:{port}"
        self.command = [str(BUILD / "snowgund"), f"--config={config}", f"--listen={address}",
                        f"--admin={address}"]
        self.daemon = subprocess.Popen(self.command, stderr=subprocess.DEVNULL)
        self.codes = folder / f"{start}.codes"
        with self.codes.open("w") as codes:
            self.client = subprocess.Popen([BUILD / "snowgun", "get", f"--server={address}",
                                            f"--count={share}", "--timeout=1m"], stdout=codes)

    def crash(self) -> None:
        self.daemon.kill()
        self.daemon.wait()
        self.daemon = subprocess.Popen(self.command, stderr=subprocess.DEVNULL)

    def close(self) -> None:
        for process in (self.client, self.daemon):
            process.kill()
            process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--issuers", type=int, default=50)
    parser.add_argument("--codes", type=int, default=100_000_000)
    arguments = parser.parse_args()
    share = arguments.codes // arguments.issuers
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = pathlib.Path(name)
        output_of([BUILD / "snowgun", "keygen", "--out", folder / "key"])
        issuers = [stack.enter_context(contextlib.closing(
            Issuer(folder, start, arguments.issuers, port, share)))
            for start, port in enumerate(unused_ports(arguments.issuers))]

        # A daemon is killed each time that its client passes one of five random points.
        marks = {each: sorted(random.randrange(share * 6) for _ in range(5)) for each in issuers}
        crashes = 0
        while busy := [each for each in issuers if each.client.poll() is None]:
            for issuer in busy:
                if marks[issuer] and issuer.codes.stat().st_size > marks[issuer][0]:
                    marks[issuer].pop(0)
                    issuer.crash()
                    crashes += 1
            time.sleep(0.002)
        verified = subprocess.run([BUILD / "snowgun", "verify", "--as=code",
                                   *(each.codes for each in issuers)],
                                  stdout=subprocess.PIPE, text=True)
        codes, _, duplicates = verified.stdout.splitlines()[-1].split()[:3]
        print(json.dumps({"issuers": len(issuers), "crashes": crashes, "codes": int(codes),
                          "duplicates": int(duplicates)}))
        sys.exit(verified.returncode or int(int(codes) != share * len(issuers)))


if __name__ == "__main__":
    main()
