"""time_budget and job_budget, as on a rented node whose disk goes when the time is up."""

import time

import pytest
from harness import PATIENCE, primes, read_record, wait_for

AID = "0123456789ABCDEF0123456789ABCDEF"
ENDLESS = 13466941
"""A test of this takes a CPU many hours."""


def offer(server, *exponents):
    for exponent in exponents:
        server.ledger.offer(150, 150, exponent)


def states(server):
    return sorted(each.state for each in server.ledger.assignments.values())


def test_a_job_budget_fetches_just_that_many_and_binds_no_later_start(owld, server):
    offer(server, *primes(1277, 12))
    owld.use_devices(2)
    owld.env["OWLD_JOB_BUDGET"] = "3"
    owld.join(server).owld()
    assert states(server) == ["reported"] * 3
    owld.owld("--set", "job_budget=1")
    assert states(server) == ["reported"] * 4


def test_a_job_budget_gives_back_what_was_held_beyond_it(owld, server):
    owld.join(server)
    for number, exponent in enumerate(primes(1277, 3), 1):
        offer(server, exponent)
        aid = f"{AID[:-1]}{number}"
        server.ledger.assignments[aid] = server.ledger.stock.pop()
        owld.place_job("queued", number, f"PRP={aid},1,2,{exponent},-1", gpu=0)
    owld.owld("--set", "job_budget=1")
    assert states(server) == ["reported", "returned", "returned"]


def test_a_job_that_is_too_long_goes_back_and_the_node_exits_early(owld, server):
    offer(server, 1277, *primes(ENDLESS, 5))
    owld.env["OWLD_TIME_BUDGET"] = "10m"
    log = owld.join(server, proof_power=5).owld().stderr
    assert "no more work would be finished" in log
    assert states(server) == ["reported", "returned"]


def test_a_reload_that_ends_the_time_gives_back_running_work(owld, server):
    owld.fault("gpu 0", "slow")
    offer(server, *primes(216100, 9))
    owld.join(server, max_assignments=3, time_budget="30d").start().wait_running()
    wait_for(lambda: len(owld.queue()) == 3)
    status = owld.status()
    assert 0 < status["budget_seconds"] < 30 * 86400
    assert status["headline"].endswith(" left")

    # The last quarter of the new budget must be long enough for giving back.
    wait_for(lambda: 30 * 86400 - owld.status()["budget_seconds"] > 30)
    used = 30 * 86400 - owld.status()["budget_seconds"]
    owld.join(server, max_assignments=3, time_budget=f"{used / 0.75}s").request("reload")
    assert owld.wait() == 0
    assert "the time for work is over" in owld.log()
    assert "open" not in states(server)
    assert states(server).count("returned") == 3


def test_it_exits_in_time_with_the_server_down_and_says_what_is_unsent(owld, server):
    owld.join(server, time_budget="4s")
    server.stop()
    owld.place_proof(b"a proof")
    started = time.monotonic()
    log = owld.owld(check=1).stderr
    assert 3 < time.monotonic() - started < PATIENCE
    assert "the time is up" in log
    assert "1 job cannot be reported" in log
    assert (owld.state / "finished/1/proof").exists()


def test_much_work_is_kept_and_the_exit_status_says_so(owld, server):
    owld.join(server, work="ll", preference="none", time_budget="6s")
    offer(server, 332192831)
    server.ledger.assignments[AID] = server.ledger.stock.pop()
    folder = owld.place_job("running", 1, f"PRP={AID},1,2,332192831,-1", gpu=0)
    (folder / "checkpoint").touch()
    assert "leaves 1 job unfinished" in owld.owld(check=1).stderr
    assert states(server) == ["open"]
    assert AID in read_record(folder / "job")["line"]


def test_an_ecm_job_that_cannot_be_finished_reports_its_curves(owld, server):
    server.ledger.offer(5, 5, 521, B1=200, B2=200, CR=10**9)
    owld.join(server, preference="ecm", max_assignments=1).start()
    wait_for(lambda: owld.queue() and owld.request("show", job=1)["jobs"][0]["results"])
    owld.join(server, preference="ecm", max_assignments=1, time_budget="3m").request("reload")
    assert owld.wait() == 0
    assert "ECM M521 cannot be finished, and what it has found is reported" in owld.log()
    assert states(server) == ["reported"]


def test_work_without_an_assignment_is_saved_and_fails_only_until_done(owld):
    owld.fault("gpu 0", "slow")
    owld.configure(time_budget="3s")
    owld.place_job("queued", 1, "PRP=N/A,1,2,216091,-1")
    owld.owld()
    assert "leaves 1 job unfinished" in owld.owld("--until-done", check=1).stderr


@pytest.mark.parametrize(
    "setting", ["time_budget=60", "time_budget=0s", "job_budget=0", "job_budget=1.5"]
)
def test_a_budget_that_makes_no_sense_is_refused(owld, setting):
    assert setting.split("=")[0] in owld.owld("--set", setting, check=2).stderr
