"""Past results: how they are filed, listed and guarded."""

import hashlib
import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from harness import expected, primes, read_record, verdict, wait_for

RELEASED_STATE = Path(__file__).with_name("state-0.1.0")


def place_reported(owld, count):
    results = []
    for number, p in enumerate(primes(1000, count), 1):
        result = {"status": "NF", "exponent": p, "worktype": "TF", "bitlo": 1, "bithi": 30}
        results.append(result | {"rangecomplete": True, "computer": 'a\t],"\n'})
        fields = {"results": results[-1:], "accepted": 1, "finished": number}
        owld.place_job("reported", number, f"Factor={p},1,30", **fields)
    return results


def wait_until_filed(owld, tray="reported"):
    wait_for(lambda: not any((owld.state / tray).iterdir()))


def printed(owld, *args, check=0):
    lines = owld.ctl("results", *args, check=check).stdout.splitlines()
    return [json.loads(line) for line in lines]


def test_folders_of_past_results_are_filed_through_kills(owld):
    results = place_reported(owld, 11000)
    for left in (10900, 6000):
        owld.spawn()
        wait_for(lambda left=left: len(list((owld.state / "reported").iterdir())) < left)
        owld.kill()
    assert printed(owld.start()) == results
    wait_until_filed(owld)
    assert printed(owld) == owld.results() == results
    assert json.loads(owld.ctl("--json", "results").stdout) == {"ok": True, "results": results}
    assert printed(owld, "M1009-1013") == printed(owld, "1-2") == results[:2]
    assert printed(owld, "--unsent") == []
    assert (owld.state / "history.db").stat().st_size < 400 * len(results)
    assert (owld.state / "history.db").stat().st_mode & 0o007 == 0
    owld.stop()
    assert owld.start().add(127) == [11001]


def test_the_last_jobs_are_those_that_finished_last(owld):
    place_reported(owld, 30)
    long_test = {"results": [{"status": "C", "exponent": 1277, "worktype": "LL"}], "accepted": 1}
    shutil.rmtree(owld.state / "reported" / "3")
    owld.place_job("reported", 3, "Test=1277", finished=100, **long_test)
    owld.start()
    for _ in ("perhaps as folders", "as rows"):
        assert [job["job"] for job in owld.request("history", last=3)["jobs"]] == [29, 30, 3]
        wait_until_filed(owld)


def test_a_prime_cofactor_is_not_called_a_mersenne_prime(owld):
    owld.start().add('PRP=1,2,1637,-1,"81679753"', 1279)
    owld.drain()
    outcomes = {job["work"]: job["outcome"] for job in owld.request("history")["jobs"]}
    assert outcomes == {"PRP M1637": "prime cofactor", "PRP M1279": "prime"}


def test_offline_results_cost_no_folders_either(owld):
    owld.start().add(*(f"Test={p}" for p in primes(130, 40)))
    results = owld.drain()
    wait_for(lambda: not list(owld.state.glob("*/*/job")))
    assert owld.results(unsent=True) == results
    assert len(results) == 40


@pytest.mark.parametrize("tray", ["finished", "refused"])
def test_a_result_that_cannot_be_read_is_named(owld, tray):
    owld.place_job(tray, 1, "3", results=[{"n": 1}])
    (owld.place_job(tray, 2, "5", results=[{"n": 2}]) / "job").write_text("rubbish")
    (owld.place_job(tray, 3, "7", results=[{"n": 3}]) / "job").unlink()
    done = owld.start().ctl("results", "--unsent", check=1)
    assert done.stdout == '{"n":1}\n'
    assert f"{tray}/2/job" in done.stderr
    assert f"{tray}/3/job" in done.stderr
    assert not json.loads(owld.ctl("--json", "results", check=1).stdout)["ok"]


def test_a_changed_row_is_named(owld):
    results = place_reported(owld, 2)
    wait_until_filed(owld.start())
    owld.stop()
    with closing(sqlite3.connect(owld.state / "history.db")) as database, database:
        database.execute("UPDATE jobs SET results = replace(results, 'NF', 'F') WHERE job = 1")
    assert "job 1 in history.db" in owld.start().ctl("results", check=1).stderr
    assert printed(owld, check=1) == results[1:]


@pytest.mark.parametrize("harm", ["damaged", "newer"])
def test_a_database_that_cannot_be_used_is_left_alone_and_work_goes_on(owld, harm):
    place_reported(owld, 2)
    wait_until_filed(owld.start())
    owld.stop()
    path = owld.state / "history.db"
    good = path.read_bytes()
    if harm == "damaged":
        path.write_bytes(b"x" * len(good))
    else:
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 2")
    bad = path.read_bytes()

    assert owld.start().add("Test=1277") == [3]
    assert len(owld.drain()) == 1
    assert "history.db" in owld.notices()["history"]
    assert "history.db" in owld.ctl("results", "--unsent", check=1).stderr
    owld.stop()
    assert path.read_bytes() == bad
    path.write_bytes(good)
    wait_until_filed(owld.start(), "withheld")
    assert len(printed(owld)) == 3


@pytest.mark.parametrize("tray", ["finished", "reported", "refused"])
def test_a_factor_of_the_first_release_ends_the_work_that_came_before_it(owld, server, tray):
    key = server.ledger.hand_out(150, 2699)
    found = read_record(RELEASED_STATE / "reported/3/job")
    found |= {"line": f"Pminus1={key},1,2,2699,-1,100,100", "accepted": int(tray == "reported")}
    found.pop("notes")
    found["results"][0] |= {"aid": key, "user": "tawny"}
    now = found["finished"] = int(time.time())
    owld.place_job("queued", 1, "Factor=N/A,2699,30,31")
    owld.place_job(tray, 2, **found)
    owld.place_job("running", 3, f"PRP={key},1,2,2699,-1")
    for number, line, age in [(4, "Test=N/A,2699", 60), (5, "Factor=N/A,2699,31,32", -60)]:
        added = now - 1000 - age
        os.utime(owld.place_job("queued", number, line) / "job", (added, added))
    os.utime(owld.state / tray / "2/job", (now - 1000, now - 1000))
    owld.join(server, preference="none", work="cert").start()
    wait_for(lambda: not owld.status()["outbox"]["jobs"] and len(owld.queue()) == 1)
    assert [job["job"] for job in owld.queue()] == [5]
    wait_for(lambda: not server.ledger.in_state("open"))
    assert [each.query["d"] for each in server.seen("ar")] == ["1"] * (tray == "finished")


def test_a_state_directory_of_the_first_release_finishes_right(owld, server):
    """It has a job of each kind in mid-run, one that waits, and results in each tray."""
    shutil.copytree(RELEASED_STATE, owld.state)
    records = sorted(RELEASED_STATE.glob("*/*/job"), key=lambda job: int(job.parent.name))
    before = [result for job in records for result in read_record(job).get("results", [])]
    results = owld.start().drain()
    assert results[:6] == before
    assert owld.log().count("resumed at") == 5

    cert, prp, ll, pm1, tf, waiting = results[6:]
    digest = hashlib.sha3_256(pow(3, 2**2500, 2**2693 - 1).to_bytes(337, "little")).digest()
    assert cert["sha3-hash"] == digest[::-1].hex()
    assert (verdict(prp), prp["proof"]["power"]) == (("P", None), 3)
    owld.owld("verify", owld.state / "finished/8/proof")
    assert verdict(ll) == expected("LL", 9949)
    assert any(int(factor) % 33174929807 == 0 for factor in pm1["factors"])
    assert tf["factors"] == ["4183719099359"]
    assert verdict(waiting) == expected("LL", 1297)
    assert (owld.state / "reported/1/proof").exists()  # a prime's

    server.ledger.offer(150, 150, 1289)
    server.ledger.offer(200, 200, 2693)
    server.ledger.assignments |= dict(zip(("A" * 32, "C" * 32), server.ledger.stock, strict=True))
    server.ledger.stock.clear()
    owld.join(server, preference="none").request("reload")
    wait_for(lambda: len(server.ledger.in_state("reported")) == 2 and owld.is_delivered())
    assert [result["exponent"] for result in server.ledger.results] == [1289, 2693]
    assert [upload.verdict for upload in server.proofs.uploads] == ["valid"]
    unsent = [1283, 1291, 9941, 9949, 25873, 2239, 1297]
    wait_for(lambda: [result["exponent"] for result in owld.results(unsent=True)] == unsent)
    assert owld.results() == results
