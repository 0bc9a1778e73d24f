"""Runs owld against the test server on loopback, from registration to accepted CERTs."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .server import Request, Server

EXPONENTS = [9949, 10007, 10009]
DEADLINE_SECONDS = 300


def narrate(request: Request) -> None:
    outcome = f"refused with {request.code}, {request.detail}" if request.code else "ok"
    fault = getattr(request.fault, "status", request.fault)
    injected = "" if fault is None else f" (injected fault: {fault})"
    print(f"server: {request.route}: {outcome}{injected}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/primenet/demo", description=__doc__)
    parser.add_argument("--faults", action="store_true", help="spoil a fifth of the requests")
    options = parser.parse_args()

    server = Server()
    server.observer = narrate
    server.cause_chaos(0.2 * options.faults, seed=1)
    for exponent in EXPONENTS:
        server.ledger.offer(150, 150, exponent, sf=60, saved=0)

    build = Path(os.environ.get("OWLD_BUILD", "build"))
    with tempfile.TemporaryDirectory(prefix="owld-demo-") as folder:
        settings = {"user": "tawny", "preference": "first-test", "cert_percent": 100}
        settings |= {"state_dir": f"{folder}/state", "socket": f"{folder}/socket"}
        settings |= {"cache_dir": f"{folder}/cache", **server.settings()}
        config = Path(folder, "owld.conf")
        config.write_text("".join(f"{name} = {value}\n" for name, value in settings.items()))
        with subprocess.Popen([build / "owld", "--config", config]) as daemon:
            try:
                deadline = time.monotonic() + DEADLINE_SECONDS
                while len(server.ledger.certified) < len(EXPONENTS):
                    if daemon.poll() is not None or time.monotonic() > deadline:
                        print("The cycle did not finish.", file=sys.stderr)
                        return 1
                    time.sleep(0.1)
                subprocess.run([build / "owlctl", "--socket", settings["socket"], "status"])
            finally:
                daemon.terminate()
    print("Tested, proved and certified:", ", ".join(f"M{n}" for n in server.ledger.certified))
    return 0


if __name__ == "__main__":
    sys.exit(main())
