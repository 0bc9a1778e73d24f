"""P-1 through the programs, on the OpenCL transform."""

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

    owld.start().add("Pminus1=1,2,19937,-1,1000,100000000")
    before = wait_for(progress)
    assert "B1=1000 B2=100000000" in before["detail"]
    assert "chance" in before["detail"]
    owld.process.send_signal(signal.SIGTERM)
    assert owld.wait() == 0

    owld.start()
    assert wait_for(progress)["fraction"] >= before["fraction"]
