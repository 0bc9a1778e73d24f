"""P-1 through the programs, on the OpenCL transform."""

import re
import signal

import pytest
from harness import expected, verdict, wait_for

# M21313 has the factors 2 * 21313 * k + 1 for k = 5 * 11 * 29 and k = 3 * 11 * 17 * 571.
FACTORS = ["67988471", "13654429207"]


@pytest.mark.parametrize("transform", ["fp64", "integer"])
def test_both_stages_find_factors_alone_and_before_a_test(owld, transform):
    owld.configure(transform=transform)
    alone, riding, before_ll = owld.run(
        "Pminus1=1,2,21313,-1,17,571",
        "B1=2000,B2=2000;PRP=1,2,21313,-1,0,1",
        "B1=17,B2=571;Test=21313,0,0",
    )
    results = sorted((alone, riding, before_ll), key=lambda result: result["b1"])
    assert [(r["b1"], r.get("b2")) for r in results] == [(17, 571), (17, 571), (2000, None)]
    for result in results:
        assert (result["worktype"], result["status"]) == ("P-1", "F")
        assert set(FACTORS) <= set(result["factors"])
        assert result["fft-length"] > 0


def test_without_a_factor_both_results_are_reported(owld):
    pm1, prp = owld.run("B1=500,B2=20000;PRP=1,2,2029,-1,0,1")
    assert (pm1["status"], pm1["b1"], pm1["b2"]) == ("NF", 500, 20000)
    assert verdict(prp) == expected("PRP", 2029)


def test_status_shows_stage_2_and_its_percentage_survives_a_restart(owld):
    def progress():
        job = owld.status()["gpus"][0].get("job") or {}
        return job if job.get("stage") == "S2" and job["fraction"] > 0.001 else None

    owld.start().add("Pminus1=1,2,19937,-1,1000,2000000000")
    before = wait_for(progress)
    assert "B1=1000 B2=2000000000" in before["detail"]
    assert "chance" in before["detail"]
    owld.process.send_signal(signal.SIGTERM)
    assert owld.wait() == 0

    owld.start()
    assert wait_for(progress)["fraction"] >= before["fraction"]


@pytest.mark.parametrize("transform", ["fp64", "integer"])
def test_higher_bounds_go_on_from_what_is_kept_and_say_so(owld, transform):
    owld.configure(transform=transform)
    owld.start().add("Pminus1=1,2,21313,-1,10,10")
    owld.drain()
    owld.stop()
    owld.start().add('Pminus1=1,2,21313,-1,17,570,"67988471"')
    owld.add('Pminus1=1,2,21313,-1,17,571,"67988471"')
    results = sorted(owld.drain(), key=lambda result: result.get("b2", 0))
    assert [(r["b1"], r.get("b2"), r.get("b2-start")) for r in results] == [
        (10, None, None),
        (17, 570, None),
        (17, 571, None),
    ]
    assert FACTORS[1] in results[2]["factors"]
    assert "stage 1 to B1 = 10 is kept from an earlier run; only the rest of it" in owld.log()
    assert "B1 = 17 and B2 = 570 are kept from an earlier run; only stage 2 above" in owld.log()
    assert [file.name for file in (owld.state / "stage1").iterdir()] == ["M21313-17-571"]


def test_what_is_kept_stays_within_its_budget(owld):
    owld.configure(pm1_keep="8 KiB")
    owld.start().add(*(f"Pminus1=1,2,{p},-1,{b1},1" for p, b1 in [(1277, 30), (1619, 10)]))
    owld.add("Pminus1=1,2,1753,-1,20,1")
    owld.drain()
    assert {file.name for file in (owld.state / "stage1").iterdir()} == {
        "M1277-30-30",
        "M1753-20-20",
    }


def test_a_full_shelf_says_once_which_stage_it_has_no_room_for(owld):
    owld.configure(pm1_keep="4 KiB")
    owld.start().add("Pminus1=1,2,19937,-1,100,1000", "Pminus1=1,2,1277,-1,50,1000")
    owld.drain()
    owld.stop()
    assert re.findall(r"M\d+: its stage \d is not kept", owld.log()) == [
        "M19937: its stage 2 is not kept",
        "M1277: its stage 1 is not kept",
    ]


def test_a_deep_factor_is_found_by_the_polynomial(owld):
    (result,) = owld.run('Pminus1=1,2,27197,-1,499,96206273,"5386311457,232427302609"')
    assert (result["factors"], result["b2"]) == (["9964678681920543408001"], 96206273)
    assert result["d"] > 4 * result["poly1-size"]
    assert result["poly2-size"] > 2 * result["poly1-size"]
    assert result["stage2-fft-length"] > 0


def test_a_long_range_of_a_small_exponent_may_go_to_the_device(owld):
    (result,) = owld.run("Pminus1=1,2,2239,-1,500,1100000000")
    assert result["factors"] == ["4183719099359", "656574385529999"]


def test_going_on_from_a_kept_stage_1_teaches_no_speed(owld):
    def seconds_for_a_fresh_line():
        owld.ctl("pause", "--for", "1h")
        owld.add(*(f"Pminus1=1,2,{p},-1,30000,30000" for p in (9967, 9973)))
        first, second = (job["eta_seconds"] for job in owld.queue())
        owld.ctl("remove", "--all")
        owld.request("resume")
        return second - first

    owld.start().add("Pminus1=1,2,9941,-1,30000,30000")
    owld.drain()
    before = seconds_for_a_fresh_line()
    owld.add("Pminus1=1,2,9941,-1,30100,30100")
    owld.drain()
    assert seconds_for_a_fresh_line() == pytest.approx(before, rel=1e-3)
