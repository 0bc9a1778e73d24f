"""ECM's finds against GMP-ECM, and its benchmark."""

import json
import re
import shutil
import subprocess

import pytest
from harness import read_record, wait_for

# The other factor of the number is prime.
P, FACTOR = 1637, 81679753

needs_ecm = pytest.mark.skipif(not shutil.which("ecm"), reason="GMP-ECM is not installed")


def stage_of_gmp_ecm(result, *curve):
    command = ["ecm", *map(str, (*curve, result["b1"], result["b2"]))]
    number = f"{FACTOR} * (2^127 - 1)"  # it would take long to prove the true cofactor prime
    said = subprocess.run(command, input=number, capture_output=True, text=True, check=False)
    return [f"found in step {stage}: {FACTOR}" in said.stdout for stage in (1, 2)].index(True) + 1


def over(above, below):
    return above * pow(below, -1, FACTOR) % FACTOR


def add(first, second):
    (s1, t1), (s2, t2) = first, second
    slope = over(3 * s1**2 - 8, 2 * t1) if first == second else over(t2 - t1, s2 - s1)
    s = (slope**2 - s1 - s2) % FACTOR
    return s, (slope * (s1 - s) - t1) % FACTOR


def atkin_morain(sigma):
    """Montgomery's A and x, mod the factor."""
    seed = (12, 40)
    for bit in f"{sigma:b}"[1:]:
        seed = add(seed, seed)
        if bit == "1":
            seed = add(seed, (12, 40))
    s, t = seed
    alpha = over(s - 9, t + s + 16)
    e = over(4 * alpha * (4 * alpha + 1), 8 * alpha**2 - 1) - 1
    y = over(e * (t**2 + 50 * t - 2 * s**3 + 27 * s**2 - 104), (t + 3 * s - 2) * (t + s + 16))
    return over(4, 1 - over(2 * e**2 - 1, e**4)) - 2, over(1 + y, 1 - y)


@needs_ecm
@pytest.mark.parametrize(("bounds", "stage"), [("457,457", 1), ("49,457", 2)])
def test_gmp_ecm_repeats_the_find_of_a_suyama_curve(owld, bounds, stage):
    (result,) = owld.run(f"ECM=1,2,{P},-1,{bounds},1,16")
    assert (result["factors"], result["stage"]) == ([str(FACTOR)], stage)
    assert stage_of_gmp_ecm(result, "-sigma", f"0:{result['sigma']}") == stage


@needs_ecm
def test_gmp_ecm_repeats_the_find_of_a_random_curve(owld):
    (result,) = owld.run(f"ECM=1,2,{P},-1,2000,2000,1000")
    assert result["factors"] == [str(FACTOR)]
    a, x = atkin_morain(result["Edwards"]["sigma"])
    assert stage_of_gmp_ecm(result, "-A", a, "-x0", x, "-go", 48) == 1


def test_bench_projects_each_stage(owld):
    lines = [f"ECM=1,2,{P},-1,1000000,{b2}" for b2 in (1000000, 2000000)]
    done = owld.owld("bench", *lines, "--seconds", 0.2, "--json")
    alone, both = map(json.loads, done.stdout.splitlines())
    assert alone["stage1_seconds_per_curve"] > 0
    assert "stage2_seconds_per_curve" not in alone
    assert both["stage2_seconds_per_curve"] > 0


def test_on_a_cpu_a_line_is_expected_to_take_as_long_as_its_curves(owld):
    owld.start().request("pause", **{"for": "1000s"})
    owld.add("ECM=1,2,1277,-1,100000000,0,1", "ECM=1,2,1277,-1,100000000,0,9")
    one, ten = (job["eta_seconds"] - 1000 for job in owld.queue())
    assert ten > 5 * one > 0


def test_a_stop_logs_and_stores_what_is_saved(owld):
    owld.fault("gpu 0", "slow")
    owld.start().add("ECM=1,2,1277,-1,500,500,1")
    wait_for(lambda: owld.wait_running()["fraction"] > 0.05)
    owld.request("pause")
    (shown,) = (job["fraction"] for job in owld.queue())
    owld.stop()
    assert read_record(owld.state / "running/1/job")["fraction"] == pytest.approx(shown)
    owld.start().request("resume")
    owld.wait_running()
    assert re.findall(r"(?:saved|resumed) at (\S+%)", owld.log()) == [f"{shown:.1%}"] * 2
