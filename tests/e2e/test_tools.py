"""owld bench, devices and selftest."""

import json

import pytest


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_bench_does_exactly_the_iterations_asked_for_and_stores_nothing(owld):
    p = 22039
    m, s = 2**p - 1, 4
    for _ in range(100):
        s = (s * s - 2) % m
    prp, ll = json_lines(owld.owld("bench", p, f"Test={p}", "--iterations", 100, "--json"))
    assert prp["res64"] == f"{pow(3, 2**100, m) % 2**64:016x}"
    assert ll["res64"] == f"{s % 2**64:016x}"
    assert prp["iterations"] == ll["iterations"] == 100
    assert prp["us_per_iteration"] > 0
    assert not owld.state.exists()


def test_bench_times_factoring(owld):
    lines = ["Factor=136279841,1,54", "Pminus1=1,2,9973,-1,1000000,30000000"]
    tf, pm1 = json_lines(owld.owld("bench", *lines, "--seconds", 0.3, "--json"))
    assert tf["ghz_days_per_day"] > 0
    assert pm1["stage1_seconds"] > 0 and pm1["stage2_us_per_prime"] > 0


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("128", "not prime"),
        ("127 --transform fp32", "fp64 or integer"),
        ("127 --iterations 0", "whole number"),
        ("127 --device 9", "no device"),
        ("127 --memory lots", "not a size"),
    ],
)
def test_bench_refuses_bad_usage(owld, args, message):
    assert message in owld.owld("bench", *args.split(), check=2).stderr


def test_devices_have_stable_ids(owld):
    owld.use_devices(2)
    owld.fault("cards", "ab")
    listing = json.loads(owld.owld("devices", "--json").stdout)
    assert [device["pci"] for device in listing["devices"]] == ["0000:c1:00.0", "0000:c2:00.0"]
    assert listing["no_gpu"] is None
    assert listing["devices"][1]["uuid"] in owld.owld("devices").stdout


def test_no_device_is_a_failure_with_a_cause(owld, tmp_path):
    owld.env["OCL_ICD_VENDORS"] = str(tmp_path)
    assert "No GPU shows. " in owld.owld("devices", check=1).stderr


def test_selftest_passes_and_fails_every_check_on_a_device_that_errs(owld, tmp_path):
    owld.env["TMPDIR"] = str(tmp_path)
    checks = json_lines(owld.owld("selftest", "--json"))
    kinds = {check["work"].split()[0] for check in checks}
    assert kinds >= {"PRP", "LL", "CERT", "P-1", "ECM", "TF"}
    assert {check["transform"] for check in checks} == {"fp64", "integer"}

    owld.fault("reads", "wrong")
    failures = json_lines(owld.owld("selftest", "--json", check=1))
    assert [check["ok"] for check in failures] == [False] * len(checks)
    assert not list(tmp_path.iterdir())
