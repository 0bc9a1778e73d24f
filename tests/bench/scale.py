#!/usr/bin/python3
"""Measures the daemon at scale, on the built owld. docs/farm.md has the figures.

scale.py history [FACTOR]   10,000 queued jobs and 100,000 past results, times FACTOR
scale.py soak               memory and descriptors over 2,000 mixed small jobs on four devices
scale.py busy [BITS]        how busy one GPU is over 2,000 sub-second trial factoring jobs
"""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from harness import BUILD, Owld, primes, wait_for

FOLDERS = 10_000
QUESTIONS = [
    "queue",
    "results",
    "results --unsent",
    "results M100007919",
    "results --kind prp",
    "results --since 2027-01-05 --until 2027-01-05",
    "show 5000",
    "show M100007919",
    "history",
    "history --by day",
    "history --kind tf --by card",
    "history --kind ll",
    "history --unsent",
    "history --gpu 00000009-0000-0000-0000-000000000000",
    "history --since 2027-01-02 --until 2027-03",
    "history --gpu 00000003-0000-0000-0000-000000000000 --until 2027-01",
    "history M101000000-102000000",
    "history M1-999999999",
    "history M100000000-150000000",
]


def resident_mb(owld):
    pages = Path(f"/proc/{owld.process.pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGESIZE") / 1e6


def seconds_for(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start


def file_past(owld, count):
    """Has owld file 10,000 folders, and copies those rows: 10,000 jobs a day on eight cards."""
    (result,) = owld.run("Factor=136279841,40,41", "--state-dir", owld.home / "sample")
    for number in range(1, FOLDERS + 1):
        job = {"results": [result], "accepted": 1, "finished": 1798761600 + number * 8}
        job |= {"card": f"{number % 8:08}-0000-0000-0000-000000000000", "seconds": 1.5}
        owld.place_job("reported", number, f"Factor={'A' * 32},136279841,40,41", **job)
    owld.start()
    seconds = seconds_for(lambda: wait_for(lambda: not any((owld.state / "reported").iterdir())))
    print(f"filing {FOLDERS} folders: {seconds:.2f} s")
    owld.stop()
    path = owld.state / "history.db"
    with closing(sqlite3.connect(path)) as database, database:
        # The totals follow only rows that are added and deleted.
        database.executescript(
            "CREATE TEMP TABLE spread AS SELECT * FROM jobs; DELETE FROM jobs;"
            "UPDATE spread SET exponent = 100000000 + job * 7919 % 1000003;"
            "INSERT INTO jobs SELECT * FROM spread;"
        )
        for copy in range(1, count // FOLDERS):
            database.execute(
                "INSERT INTO jobs SELECT job + :n * :copy, origin, tray,"
                " exponent + :copy * 1000003, kind, finished + 86400 * :copy, card, seconds,"
                " joules, errors, credit, discoveries, accepted, repeats, crc, line, rest,"
                " results FROM jobs WHERE job <= :n",
                {"n": FOLDERS, "copy": copy},
            )
    size = len(json.dumps(result, separators=(",", ":")))
    print(f"{path.stat().st_size / count:.0f} bytes for each result of {size}")


def time_ctl(owld, *args):
    command = [BUILD / "owlctl", "--socket", owld.socket, *args]
    times = [
        seconds_for(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))
        for _ in range(3)
    ]
    print(f"owlctl {' '.join(args)}: {statistics.median(times):.3f} s")


def history(owld, factor=1):
    past, queued = 100_000 * factor, 10_000 * factor
    file_past(owld, past)
    owld.start().request("pause")
    exponents = primes(1_000_000, queued)
    print(f"add {queued} jobs: {seconds_for(lambda: owld.add(*exponents)):.2f} s")
    owld.stop()

    print(f"start-up: {seconds_for(owld.start):.2f} s")
    print(f"idle: {resident_mb(owld):.0f} MB")
    times = [seconds_for(lambda: owld.ctl("status", check=None)) for _ in range(21)]
    median, worst = statistics.median(times) * 1e3, max(times) * 1e3
    print(f"owlctl status: median {median:.1f} ms, worst {worst:.1f} ms")
    for args in QUESTIONS:
        time_ctl(owld, *args.split())
    print(f"afterwards: {resident_mb(owld):.0f} MB")


def soak(owld):
    owld.use_devices(4)
    owld.start()
    exponents = primes(2000, 600)
    forms = ["{}", "Test={}", "Pminus1=1,2,{},-1,200,5000", "Factor={},1,28"]
    for first in range(0, len(exponents), 100):
        owld.add(*(form.format(p) for p in exponents[first : first + 100] for form in forms))
        owld.wait_until_idle()
        done = owld.request("history")["totals"]["jobs"]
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
