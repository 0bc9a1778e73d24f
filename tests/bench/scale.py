#!/usr/bin/python3
"""Measures the daemon at scale, on the built owld. docs/farm.md has the figures.

scale.py history [FACTOR]   10,000 queued jobs and 100,000 past results, times FACTOR
scale.py soak               memory and descriptors over 2,000 mixed small jobs on four devices
scale.py busy [BITS]        how busy one GPU is over 2,000 sub-second trial factoring jobs
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from harness import Owld, primes


def resident_mb(owld):
    pages = Path(f"/proc/{owld.process.pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGESIZE") / 1e6


def seconds_for(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start


def history(owld, factor=1):
    (result,) = owld.run("2699", "--state-dir", owld.home / "sample")
    past, queued = 100_000 * factor, 10_000 * factor
    for number in range(1, past + 1):
        owld.place_job("finished" if number % 2 else "reported", number, "2699", results=[result])
    owld.start().request("pause")
    exponents = primes(1_000_000, queued)
    print(f"add {queued} jobs: {seconds_for(lambda: owld.add(*exponents)):.2f} s")
    owld.stop()

    owld.configure(work="ll")  # so that the daemon is idle
    print(f"start-up: {seconds_for(owld.start):.2f} s")
    print(f"idle: {resident_mb(owld):.0f} MB")
    times = [seconds_for(lambda: owld.ctl("status", check=None)) for _ in range(21)]
    median, worst = statistics.median(times) * 1e3, max(times) * 1e3
    print(f"owlctl status: median {median:.1f} ms, worst {worst:.1f} ms")
    print(f"owlctl queue: {seconds_for(lambda: owld.ctl('queue')):.2f} s")
    print(f"owlctl results: {seconds_for(lambda: owld.ctl('results')):.2f} s")
    print(f"afterwards: {resident_mb(owld):.0f} MB")


def soak(owld):
    owld.use_devices(4)
    owld.start()
    exponents = primes(2000, 600)
    forms = ["{}", "Test={}", "Pminus1=1,2,{},-1,200,5000", "Factor={},1,28"]
    for first in range(0, len(exponents), 100):
        owld.add(*(form.format(p) for p in exponents[first : first + 100] for form in forms))
        owld.wait_until_idle()
        done = owld.status()["outbox"]["jobs"]
        descriptors = len(os.listdir(f"/proc/{owld.process.pid}/fd"))
        threads = len(owld.thread_names())
        print(
            f"{done} jobs: {resident_mb(owld):.1f} MB, {descriptors} descriptors, {threads} threads"
        )


def busy(owld, bits=64):
    del owld.env["POCL_DEVICES"], owld.env["OCL_ICD_VENDORS"]
    count = int(os.environ.get("JOBS", "2000"))
    lines = [f"Factor={p},{bits - 1},{bits}" for p in primes(140_000_000, count + 1)]
    owld.start("--device", "0").add(lines.pop())  # builds the kernels
    owld.drain()
    before = owld.gpu()["busy_seconds"]
    wall = seconds_for(lambda: (owld.add(*lines), owld.wait_until_idle(timeout=86400)))
    share = (owld.gpu()["busy_seconds"] - before) / wall
    print(f"{count} jobs of {wall / count * 1e3:.1f} ms: inside a job {share:.1%} of the time")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as home:
        installation = Owld(home, os.environ.get("XDG_CACHE_HOME", Path(home) / "cache"))
        try:
            measure = {"history": history, "soak": soak, "busy": busy}[sys.argv[1]]
            measure(installation, *map(int, sys.argv[2:]))
        finally:
            installation.kill()
