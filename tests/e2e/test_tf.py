"""Trial factoring, through the commands that users type."""

import json

from harness import wait_for


def outcome(result):
    return result["status"], result.get("factors"), result["bithi"], result["rangecomplete"]


def test_a_factor_ends_the_job_with_its_level(owld):
    results = owld.run("Factor=397,13,30", "Factor=1277,1,30")
    assert [outcome(result) for result in results] == [
        ("F", ["50023", "53993"], 16, True),
        ("NF", None, 30, True),
    ]
    assert all(result["worktype"] == "TF" and result["checksum"] for result in results)


def test_a_job_can_be_told_to_go_on(owld):
    owld.configure(tf_continue="yes")
    owld.start().add("Factor=397,13,30")
    (result,) = owld.drain()
    assert outcome(result) == ("F", ["50023", "53993", "202471", "5877983"], 30, True)


def test_bench_gives_the_speed_of_the_arithmetic_asked_for(owld):
    done = owld.owld("bench", "Factor=136279841,52,53", "--transform", "fp64", "--json")
    report = json.loads(done.stdout)
    assert report["ghz_days_per_day"] > 0
    assert "FP64" in report["detail"]


def test_status_shows_the_level_and_its_speed(owld):
    owld.configure(transform="integer")
    owld.start().add("Factor=136279841,76,77")
    wait_for(lambda: "GHzd/d" in owld.ctl("status").stdout)
    assert "TF M136279841 76-77" in owld.ctl("status").stdout
    owld.stop()
