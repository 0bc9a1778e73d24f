"""owld run, and the command line."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess

import pytest
from harness import expected, verdict, wait_for


def test_results_come_in_the_order_of_the_lines(owld):
    owld.use_devices(2)
    results = owld.run("--json", "4423", "Test=2699", "127", "2699", "127")
    tests = [("PRP", 4423), ("LL", 2699), ("PRP", 127), ("PRP", 2699), ("PRP", 127)]
    assert [verdict(result) for result in results] == [expected(*test) for test in tests]


def test_a_job_that_does_not_fit_the_disk_holds_back_no_result(owld):
    done = owld.owld("run", "--set", "disk_limit=1M", "10000019", "Test=2699", check=1)
    assert verdict(json.loads(done.stdout)) == expected("LL", 2699)


def test_ecm_splits_the_number_of_a_composite_exponent(owld):
    (result,) = owld.run("--json", "ECM=1,2,10,-1,10,100,1,7")
    assert result["factors"] == ["3", "11", "31"]


def test_a_bad_line_does_not_cost_the_good_ones(owld):
    done = owld.owld("run", "2701", "2699", check=2)
    assert "line 1" in done.stderr
    assert verdict(json.loads(done.stdout)) == expected("PRP", 2699)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["frobnicate"], 'unknown command "frobnicate"'),
        (["--frobnicate"], "unknown option --frobnicate"),
        (["--config"], "--config needs a value"),
        (["--config", "/nonexistent/owld.conf"], "No such file"),
        (["--until-done", "--device", "7"], 'no device "7"'),
        (["run"], "needs a work line"),
        (["run", "127", "--proof-power", "99"], "--proof-power takes a whole number"),
    ],
)
def test_bad_usage_exits_with_2(owld, args, message):
    assert message in owld.owld(*args, check=2).stderr


def test_no_device_is_a_failure(owld):
    owld.env["OCL_ICD_VENDORS"] = str(owld.config.parent)
    assert "no OpenCL device" in owld.owld("run", "127", check=1).stderr
    assert "no OpenCL device" in owld.owld(check=1).stderr


def test_the_proof_is_kept_and_named(owld):
    done = owld.owld("run", "2699", "--proof-power", "3")
    assert json.loads(done.stdout)["proof"]["md5"] == "7f1db5a62bf6a38c0fcbcb5cc1a9b432"
    owld.owld("verify", done.stderr.split("its proof is ")[1].splitlines()[0])
    assert "proof" not in owld.run("2699", "--proof-power", "0")[0]


def test_a_configured_shape_is_used(owld):
    lengths = owld.owld("bench", "--lengths").stdout.splitlines()
    owld.configure(shape=next(row for row in lengths if row.split()[0] == "1.5K").split()[-1])
    owld.spawn("run", "20011")
    assert "1.5K" in wait_for(lambda: owld.log().partition("started")[2])


def test_a_result_that_could_not_be_printed_is_not_computed_again(owld):
    with open("/dev/full", "w") as full:
        assert owld.spawn("run", "2699", stdout=full).wait() == 1
    again = owld.owld("run", "2699")
    assert verdict(json.loads(again.stdout)) == expected("PRP", 2699)
    assert "started" not in again.stderr
    assert "started" in owld.owld("run", "2699").stderr


def test_other_jobs_in_the_directory_are_left_alone(owld):
    owld.place_job("queued", 1, "PRP=1,2,521,-1")
    assert len(owld.run("127", "--state-dir", owld.state)) == 1
    assert [result["exponent"] for result in owld.start().drain()] == [521, 127]


def test_a_terminal_gets_a_bar_and_an_interrupt_saves(owld):
    ours, theirs = pty.openpty()
    owld.spawn("run", "216091", stderr=theirs, stdout=subprocess.DEVNULL)
    os.close(theirs)
    shown = b""
    while not re.search(rb"[1-9]\d*\.\d% .*us/it", shown):  # far enough to be worth resuming
        shown += os.read(ours, 4096)
    assert b"PRP M216091 [" in shown
    owld.process.send_signal(signal.SIGINT)
    with contextlib.suppress(OSError):  # the terminal's way to say that it has ended
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    assert owld.wait() == 1
    assert b"Sanitizer" not in shown, shown.decode()

    owld.spawn("run", "216091")
    wait_for(lambda: "resumed at" in owld.log())
