#!/usr/bin/env python3
"""Runs a queue of cofactor tests with proofs, and compares its time with the benchmark's.

The exponents are drawn at random from a range, with a fixed seed. The prediction is each test's
squarings at the speed of `owld bench --jobs auto` for its transform length. Run it twice, as the
first run also builds the kernels.
"""

import argparse
import json
import random
import resource
import subprocess
import tempfile
import time
from typing import Any


def small_factor(p: int) -> int | None:
    candidates = (2 * k * p + 1 for k in range(1, 3000))
    return next((q for q in candidates if pow(2, p, q) == 1), None)


def draw_tests(count: int, least: int, most: int) -> dict[int, str]:
    chance = random.Random(1)
    lines: dict[int, str] = {}
    while len(lines) < count:
        p = chance.randrange(least, most)
        if all(p % d for d in range(2, int(p**0.5) + 1)) and (factor := small_factor(p)):
            lines[p] = f'PRP=1,2,{p},-1,"{factor}"'
    return lines


def ask(owld: str, *arguments: str) -> list[dict[str, Any]]:
    output = subprocess.check_output([owld, *arguments, "--json"], text=True)
    return [json.loads(line) for line in output.splitlines()]


def predict(owld: str, results: list[dict[str, Any]]) -> float:
    examples = {result["fft-length"]: str(result["exponent"]) for result in results}
    rows = ask(owld, "bench", *examples.values(), "--jobs", "auto", "--seconds", "1")
    speeds = {length: row["us_per_iteration"] for length, row in zip(examples, rows, strict=True)}
    for row in rows:
        print(f"{row['detail']}: {row['jobs']} at once, {row['us_per_iteration']:.3f} us")
    return float(sum(1e-6 * speeds[each["fft-length"]] * each["exponent"] for each in results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("owld", help="the program")
    parser.add_argument("--tests", type=int, default=18)
    parser.add_argument("--least", type=int, default=1_000_000)
    parser.add_argument("--most", type=int, default=3_000_000)
    options = parser.parse_args()
    lines = draw_tests(options.tests, options.least, options.most)

    with tempfile.TemporaryDirectory(dir=".") as state:
        began = time.monotonic()
        results = ask(options.owld, "run", *lines.values(), "--state-dir", state)
        seconds = time.monotonic() - began
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cores = (usage.ru_utime + usage.ru_stime) / seconds
    for result in results:
        print(result["exponent"], result["res64"], result["proof"]["md5"])
    print(f"{len(results)} tests took {seconds:.1f} s, on {cores:.2f} of a core", flush=True)
    predicted = predict(options.owld, results)
    print(f"The benchmark predicts {predicted:.1f} s, so they took {seconds / predicted:.3f} of it")


if __name__ == "__main__":
    main()
