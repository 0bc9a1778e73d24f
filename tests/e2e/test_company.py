"""Several jobs at once on one card. Exponents below 20,000 run on GMP, where faults.c reaches."""

import hashlib
import json
import random
import re
import resource
import signal
import time

import pytest
from harness import PATIENCE, expected, primes, verdict, wait_for
from test_crashes import stored_results

AID = "0123456789ABCDEF0123456789ABCDEF"


def start_held(owld, lines, at_once, **settings):
    """Starts so many of the jobs, which then crawl until the fault "gpu 0" is cleared."""
    owld.configure(tests_at_once=at_once, **settings)
    owld.fault("gpu 0", "slow")
    owld.start().add(*lines)
    wait_for(lambda: sum(bool(job["fraction"]) for job in owld.queue()) == at_once)


def running(owld):
    return [job["job"] for job in owld.queue() if job["state"] == "running"]


def assert_right(results, exponents):
    by_exponent = sorted(results, key=lambda result: result["exponent"])
    assert [(r["exponent"], verdict(r)) for r in by_exponent] == [
        (p, expected("PRP", p)) for p in sorted(exponents)
    ]


def test_results_and_proofs_equal_those_of_jobs_run_one_at_a_time(owld, other):
    lines = [*map(str, primes(1009, 30)), 'PRP=1,2,2699,-1,"5399"', "Test=2281"]
    lines += [f"Pminus1=1,2,{p},-1,2000,20000" for p in primes(3001, 4)]
    lines += [f"PRP=1,2,{p},-1,20,2" for p in primes(3301, 4)]
    random.Random(1).shuffle(lines)

    def essence(result):
        keys = ("exponent", "worktype", "status", "res2048", "res64", "proof", "factors")
        return [result.get(key) for key in keys]

    alone = other.run(*lines, "--set", "tests_at_once=1")
    together = owld.run(*lines, "--set", "tests_at_once=12")
    assert [essence(r) for r in together if r["worktype"] != "P-1" or r["exponent"] < 3301] == [
        essence(r) for r in alone if r["worktype"] != "P-1" or r["exponent"] < 3301
    ]


def test_a_company_is_shown_in_brief_and_shares_the_cards_time(owld):
    owld.fit_sensors("a", counter=200_000)
    exponents = primes(9001, 12)
    start_held(owld, exponents, 10, log_interval="0.2s")
    assert running(owld) == list(range(1, 11))
    assert owld.gpu()["jobs_at_once"] == 10
    assert "PRP M9001 +9 " in owld.ctl("status").stdout
    assert 'owld_gpu_jobs_at_once{gpu="0"} 10\n' in owld.request("metrics")["text"]
    wait_for(lambda: "gpu 0: 10 jobs at once, M9001 to M9067" in owld.log())
    assert "M9007: 0." not in owld.log()

    wait_for(lambda: owld.request("show", job=10)["jobs"][0]["joules"])
    owld.fault("gpu 0", None)
    assert_right(owld.drain(), exponents)
    assert "share of the disk" not in owld.log()
    jobs = [owld.request("show", job=number)["jobs"][0] for number in range(1, 13)]
    status = owld.status()
    seconds = sum(job["seconds"] for job in jobs)
    assert seconds == pytest.approx(status["gpus"][0]["busy_seconds"])
    assert seconds < status["uptime_seconds"]
    assert sum(job["joules"] or 0 for job in jobs) <= status["gpus"][0]["joules"]


def test_one_job_leaves_without_disturbing_the_others_and_a_stop_saves_all(owld):
    exponents = primes(9001, 6)
    start_held(owld, exponents, 4)
    owld.request("move", job=6, first=True)
    owld.request("remove", job=2)
    wait_for(lambda: sorted(running(owld)) == [1, 3, 4, 6] and owld.log().count("started") == 5)
    wait_for(lambda: all(job["fraction"] for job in owld.queue() if job["job"] == 6))
    assert "saved at" not in owld.log()
    owld.stop()
    assert owld.log().count("saved at") == 4
    owld.fault("gpu 0", None)
    assert_right(owld.start().drain(), exponents[:1] + exponents[2:])


def test_a_company_halts_for_an_urgent_job(owld):
    cert = owld.place_job("queued", 1, f"Cert={AID},1,2,2699,-1,100")
    (cert / "cert-start").write_bytes((3).to_bytes(338, "little"))
    start_held(owld, primes(19001, 3), 3, work="prp")
    owld.configure(tests_at_once=3)
    owld.request("reload")
    digest = hashlib.sha3_256(pow(3, 2**100, 2**2699 - 1).to_bytes(338, "little")).digest()
    assert [result["sha3-hash"] for result in wait_for(owld.results)] == [digest[::-1].hex()]
    before = [job["fraction"] for job in owld.queue()]
    wait_for(
        lambda: all(job["fraction"] > was for job, was in zip(owld.queue(), before, strict=True))
    )
    assert "saved at" not in owld.log()


def test_kills_and_flipped_bits_leave_every_result_right_and_recorded_once(owld):
    chance = random.Random(2)
    exponents = primes(3001, 24)
    owld.configure(tests_at_once=8, checkpoint_interval="0.05s")
    owld.fault("gpu 0", "errs")
    for number, p in enumerate(exponents, 1):
        owld.place_job("queued", number, str(p))
    seen = []
    for _ in range(6):
        logged = len(owld.log())
        owld.spawn("--until-done")
        wait_for(
            lambda at=logged: "gpu 0: PRP" in owld.log()[at:] or owld.process.poll() is not None
        )
        time.sleep(chance.uniform(0, 0.2))
        owld.kill()
        now = stored_results(owld)
        assert all(result in now for result in seen)
        seen = now
    results = owld.start().drain()
    assert_right(results, exponents)
    assert all("proof" in result for result in results)
    assert any(result["errors"]["gerbicz"] for result in results)


def test_kills_and_flipped_bits_in_a_convoy_on_the_device(owld):
    exponents = primes(20011, 3)
    owld.configure(
        tests_at_once=3, checkpoint_interval="0.2s", retry_interval="0.1s", proof_power=0
    )
    for number, p in enumerate(exponents, 1):
        owld.place_job("queued", number, str(p))
    owld.fault("flips", 1000)
    for kills in range(1, 4):
        owld.start()
        wait_for(lambda wanted=kills: owld.log().count("going back") >= 2 * wanted, 5 * PATIENCE)
        owld.kill()
    owld.fault("flips", None)
    owld.start().wait_until_idle(5 * PATIENCE)
    assert_right(owld.results(), exponents)


def test_a_gpu_is_timed_unasked_and_a_failure_of_that_costs_no_job_anything(owld):
    owld.configure(transform="fp64")
    owld.fit_sensors("a").fault("gpu 0", "full")
    owld.start().add(*primes(20011, 2))
    wait_for(lambda: "It is queued again" in owld.log())
    assert owld.log().count("run one at a time, as several could not be timed") == 1
    assert owld.gpu()["failures"] == 0


def test_enough_is_fetched_to_fill_the_seats(owld, server):
    for exponent in primes(19000, 30):
        server.ledger.offer(150, 150, exponent)
    owld.fault("gpu 0", "slow")
    owld.join(server, tests_at_once=20).start()
    wait_for(lambda: owld.gpu()["jobs_at_once"] == 20)


def test_the_log_says_once_that_a_small_disk_leaves_seats_empty(owld):
    owld.configure(tests_at_once=8, disk_limit="700 KiB")
    owld.start().add(*primes(17000, 8))
    assert len(owld.drain()) == 8
    assert len(re.findall("holds 2 tests like M17..., and it could run 8 at once", owld.log())) == 1


def test_a_small_test_of_ones_own_brings_no_more_assignments(owld, server):
    for exponent in primes(19000, 30):
        server.ledger.offer(101, 101, exponent, sf=60, p1=1)
    owld.fault("gpu 0", "slow")
    owld.join(server, preference=101, tests_at_once=20).start().add("PRP=N/A,1,2,19997,-1")
    wait_for(lambda: len(server.ledger.in_state("open")) >= 15)
    owld.request("sync")
    assert len(server.ledger.in_state("open")) == 15


def test_crashes_on_no_jobs_thread_turn_company_off(owld):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    start_held(owld, primes(19001, 2), 2)
    for _ in range(2):
        wait_for(lambda: all(job["fraction"] for job in owld.queue()))
        owld.process.send_signal(signal.SIGABRT)
        owld.wait()
        owld.start()
    owld.wait_running()
    assert "crashed twice" in owld.notices()["company"]
    assert running(owld) == [1]
    owld.request("resume")
    wait_for(lambda: running(owld) == [1, 2])


def test_a_fault_rolls_back_only_its_own_job(owld):
    owld.configure(tests_at_once=4, proof_power=0)
    owld.fault("gpu 0", "errs")  # at each thread's 3000th squaring, which only one test has
    exponents = [2003, 2011, 4999, 2017]
    results = owld.run(*exponents)
    assert_right(results, exponents)
    assert [r["errors"]["gerbicz"] > 0 for r in results] == [False, False, True, False]


def test_a_failing_card_is_held_against_one_job_at_most(owld):
    exponents = primes(9001, 6)
    start_held(owld, exponents, 6, checkpoint_interval="0.05s")
    owld.fault("gpu 0", "wrong")
    wait_for(lambda: owld.gpu()["state"] == "failed" and not running(owld))
    assert owld.log().count("It is queued again") == 1
    owld.fault("gpu 0", None)
    owld.request("resume")
    assert_right(owld.drain(), exponents)


def test_a_hang_is_seen_and_the_whole_company_moves_on(owld):
    exponents = primes(9001, 4)
    start_held(owld, exponents, 4, hang_timeout="3s")
    owld.fault("gpu 0", "hang")
    wait_for(lambda: owld.gpu()["state"] == "failed")
    assert "hangs" in owld.gpu()["reason"]
    owld.fault("gpu 0", None)
    wait_for(lambda: "gpu 0" not in owld.thread_names())
    owld.request("resume")
    assert_right(owld.drain(), exponents)


def test_a_crash_is_laid_at_the_job_whose_thread_crashed(owld):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    owld.configure(tests_at_once=3)
    owld.fault("gpu 0", "crash")  # in a square of over 8000 bits
    for number, p in enumerate((3989, 4999, 3967), 1):
        owld.place_job("queued", number, str(p))
    for _ in range(2):
        owld.owld("--until-done", check=-signal.SIGABRT)
    owld.start()
    wait_for(lambda: len(owld.results()) == 2)
    assert [(job["exponent"], job["state"]) for job in owld.queue()] == [(4999, "parked")]


def test_a_benchmark_of_several_tests_has_the_first_ones_residue(owld):
    done = owld.owld("bench", 20011, "--jobs", 3, "--iterations", 300, "--json")
    figures = json.loads(done.stdout)
    assert (figures["jobs"], figures["errors"]) == (3, 0)
    assert figures["res64"] == f"{pow(3, 2**300, 2**20011 - 1) % 2**64:016x}"
    assert "needs a PRP test" in owld.owld("bench", "Test=127", "--jobs", 2, check=2).stderr
    assert (
        json.loads(
            owld.owld("bench", "Test=127", "--jobs", "auto", "--json", "--iterations", 9).stdout
        )["jobs"]
        == 1
    )
