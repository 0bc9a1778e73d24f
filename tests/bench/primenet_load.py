"""Measures the PrimeNet client against the test server. Run it with PYTHONPATH=tests:tests/e2e."""

import contextlib
import re
import tempfile
import time
from pathlib import Path

from harness import Owld, primes, wait_for
from primenet.server import Server, make_certificate


@contextlib.contextmanager
def installation():
    with tempfile.TemporaryDirectory() as home:
        owld, (pem, key) = Owld(home, Path(home, "cache")), make_certificate(Path(home))
        server = Server(tls=(pem, key))
        try:
            yield owld, server, pem
        finally:
            owld.kill()
            server.stop()


def memory_mb(owld, field):
    status = Path(f"/proc/{owld.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024 / 1e6


def watch(owld, what, is_over):
    """Runs `owlctl status` over and over."""
    start, times = time.monotonic(), []
    while not times or not is_over():
        asked = time.monotonic()
        owld.ctl("status", check=None)
        times.append(1000 * (time.monotonic() - asked))
        time.sleep(0.01)
    times.sort()
    print(
        f"{what}: {time.monotonic() - start:.1f} s; {len(times)} runs of owlctl status,"
        f" median {times[len(times) // 2]:.1f} ms, worst {times[-1]:.1f} ms"
    )


def upload():
    with installation() as (owld, server, pem):
        owld.place_proof(bytes(200 * 10**6))
        owld.join(server, user="").start()
        wait_for(lambda: owld.status()["gpus"][0]["state"] == "idle")
        before = memory_mb(owld, "VmRSS")
        owld.join(server, ca_file=pem).request("reload")
        watch(owld, "uploading 200 MB", owld.is_delivered)
        print(f"  peak memory rose by {memory_mb(owld, 'VmHWM') - before:.1f} MB")


def outage():
    with installation() as (owld, server, pem):
        owld.use_devices(2)
        owld.join(server, ca_file=pem).start().request("pause")
        owld.add(*primes(3000, 500))
        watch(owld, "reserving 500 jobs", lambda: len(server.seen("ap")) == 500)
        server.stop()
        owld.request("resume")
        watch(owld, "running them, the server down", lambda: not owld.status()["queue"]["jobs"])
        server.start()
        owld.join(server).request("reload")
        end = time.monotonic() + 4
        watch(owld, "its certificate not among the system's", lambda: time.monotonic() > end)
        owld.join(server, ca_file=pem).request("reload")
        watch(owld, "delivering results and proofs", owld.is_delivered)
        print(f"  {len(server.ledger.in_state('reported'))} assignments reported")


if __name__ == "__main__":
    upload()
    outage()
