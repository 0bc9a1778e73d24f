"""What a job has found outlives the job, and bears on the other jobs of its number."""

import json
import shutil
from contextlib import contextmanager

import pytest
from harness import expected, read_record, verdict, wait_for, write_record

# With tf_continue, this finds its factor at once and then has years to go.
ENDLESS_SEARCH = "Factor=4211,25,75"
FRUITLESS_PM1 = "B1=10,B2=10;PRP=1,2,19937,-1"
PM1_FINISHED = b'"phase":4'  # in its checkpoint


def factors(results):
    return {int(factor) for result in results for factor in result.get("factors", [])}


def start_a_search_that_has_a_factor(owld):
    (job,) = owld.start().add(ENDLESS_SEARCH)
    wait_for(lambda: "found the factor" in owld.log())
    assert owld.queue()[0]["state"] == "running"
    return job


@pytest.mark.parametrize("killed", [False, True])
def test_a_factor_is_told_at_once_and_outlives_the_removal_of_its_job(owld, killed):
    hook, events = owld.record_events()
    owld.configure(tf_continue="yes", hook=hook)
    job = start_a_search_that_has_a_factor(owld)
    told = factors(event["result"] for event in wait_for(events))
    assert told and all(pow(2, 4211, factor) == 1 for factor in told)
    if killed:
        owld.kill()
        owld.configure(work="ll")  # so that the job is not opened again
        owld.start()
    assert "kept as a result" in owld.ctl("remove", job, "--force").stdout
    assert told <= factors(owld.results(unsent=True))
    assert not owld.queue()


def test_a_factor_that_is_only_in_a_checkpoint_outlives_its_job_too(owld):
    owld.configure(tf_continue="yes")
    start_a_search_that_has_a_factor(owld)
    owld.stop()
    record = owld.state / "running/1/job"
    fields = read_record(record)
    found = factors(fields.pop("provisional"))
    write_record(record, "job", fields)
    owld.configure(work="ll")
    owld.start().request("remove", job=1, force=True)
    assert factors(owld.results()) == found


@pytest.mark.parametrize("exponent", [1277, 1279])
def test_a_verdict_that_is_only_in_a_checkpoint_outlives_its_job_too(owld, server, exponent):
    owld.fault("vault", 10**9)  # the proof cannot be built
    owld.join(server, preference="none").start().add(exponent)
    wait_for(lambda: "Input/output error" in owld.log())
    owld.stop()
    record = owld.state / "running/1/job"
    fields = read_record(record)
    (found,) = fields.pop("provisional")
    write_record(record, "job", fields)
    owld.join(server, preference="none", work="ll").start().request("remove", job=1, force=True)
    (result,) = wait_for(lambda: server.ledger.results)
    assert verdict(result) == expected("PRP", exponent)
    assert result["shift-count"] == found["shift-count"]


@pytest.mark.parametrize(
    ("line", "status"), [(FRUITLESS_PM1, "NF"), ("Pminus1=1,2,2699,-1,9,9", "F")]
)
def test_an_outcome_of_pm1_that_is_only_in_a_checkpoint_outlives_its_job(owld, line, status):
    """Each attempt is killed at a later sync of the disk, until the checkpoint has the outcome."""

    def has_outcome(checkpoint):
        return checkpoint.exists() and PM1_FINISHED in checkpoint.read_bytes()

    for syncs in range(1, 100):
        shutil.rmtree(owld.state, ignore_errors=True)
        first_record = (owld.place_job("queued", 1, line) / "job").read_bytes()
        owld.fault("syncs", syncs)
        owld.owld("--until-done", check=-9)
        if has_outcome(owld.state / "running/1/pm1"):
            break
    (owld.state / "running/1/job").write_bytes(first_record)
    owld.fault("syncs", None)
    owld.configure(work="ll")
    owld.start().request("remove", job=1, force=True)
    assert [(r["worktype"], r["status"]) for r in owld.results()] == [("P-1", status)]


def test_a_factor_is_reported_though_its_assignment_expires(owld, server):
    server.ledger.offer(12, 2, 4211, sf=25, ef=75)
    owld.join(server, preference="tf", tf_continue="yes").start()
    wait_for(lambda: "found the factor" in owld.log())
    (assignment,) = server.ledger.assignments.values()
    assignment.state = "cancelled"
    owld.request("sync")
    (result,) = wait_for(lambda: server.ledger.results)
    assert result["status"] == "F"
    assert not result["rangecomplete"]


def test_nothing_deletes_a_verdict_or_the_files_of_a_prime(owld, server):
    owld.fault("gpu 0", "slow")
    server.ledger.offer(150, 150, 1279)
    owld.join(server, proof_power=6).start()
    wait_for(lambda: any(key.startswith("prime") for key in owld.notices()))
    owld.fault("gpu 0", "hang")
    assert owld.queue(), "its proof is still being built"
    (assignment,) = server.ledger.assignments.values()
    assignment.state = "unneeded"
    owld.request("sync")
    owld.request("remove", all=True, force=True)
    wait_for(lambda: [result["status"] for result in server.ledger.results] == ["P"])
    wait_for(lambda: list(owld.state.glob("reported/*/checkpoint")))
    assert list(owld.state.glob("reported/*/residues/*"))


@contextmanager
def remove_as_a_prime_is_confirmed(owld, line):
    """The test is so short that its first checkpoint is the one with the verdict."""
    owld.fault("save", "hang")
    owld.start().add(line)
    wait_for((owld.state / "running/1/checkpoint.new").exists)
    with owld.connect() as client:
        client.sendall(b'{"command":"remove","job":1,"force":true}\n')
        wait_for(lambda: "removed" in owld.log())
        yield
        with client.makefile("rb") as replies:
            assert json.loads(replies.readline())["ok"]


@pytest.mark.parametrize("assigned", [False, True])
def test_a_prime_that_is_confirmed_as_its_job_is_removed_keeps_its_files(owld, server, assigned):
    key = server.ledger.hand_out(150, 1279) if assigned else "N/A"
    owld.join(server, preference="none", proof_power=6)
    with remove_as_a_prime_is_confirmed(owld, f"PRP={key},1,2,1279,-1"):
        owld.fault("save", None)
    wait_for(lambda: server.ledger.results and owld.is_delivered())
    owld.stop()
    assert [result["status"] for result in server.ledger.results] == ["P"]
    assert list(owld.state.glob("reported/1/residues/*"))
    assert server.seen("au") == []


def test_a_card_that_hangs_as_it_confirms_a_prime_does_not_hold_up_a_removal_for_good(owld):
    with remove_as_a_prime_is_confirmed(owld, 1279):
        owld.configure(hang_timeout="1s")
        owld.request("reload")
    assert not list(owld.state.glob("running/*"))
    owld.fault("save", None)


def test_a_discovery_that_a_crash_left_untold_is_told_and_ends_other_jobs(owld):
    hook, events = owld.record_events()
    owld.configure(hook=hook, work="cert")
    found = {"status": "F", "exponent": 2699, "worktype": "P-1", "factors": ["5399"]}
    job = owld.place_job("running", 1, "Pminus1=1,2,2699,-1,9,9", provisional=[found], news=[found])
    owld.place_job("queued", 2, "2699")
    owld.start()
    wait_for(lambda: "factor" in [event["event"] for event in events()])
    assert [job["job"] for job in owld.queue()] == [1]
    wait_for(lambda: "news" not in read_record(job / "job"))


def test_a_fruitless_pm1_is_sent_once_while_its_test_runs(owld, server):
    owld.fault("gpu 0", "slow")
    owld.join(server, preference="none", checkpoint_interval="0.1s").start().add(FRUITLESS_PM1)
    (result,) = wait_for(lambda: server.ledger.results)
    assert (result["worktype"], result["status"]) == ("P-1", "NF")
    assert owld.queue()
    owld.kill()
    owld.fault("gpu 0", None)
    owld.start()
    wait_for(lambda: server.ledger.in_state("reported") and owld.is_delivered())
    sent = {request.query["m"]: request.query["d"] for request in server.seen("ar")}
    assert list(sent.values()) == ["0", "1"]
    assert [result["worktype"] for result in owld.results()] == ["P-1", "PRP-3"]


def test_a_fruitless_pm1_outlives_its_test(owld):
    owld.fault("gpu 0", "slow")
    owld.start().add(FRUITLESS_PM1)
    wait_for(owld.results)
    owld.request("remove", job=1, force=True)
    assert [(r["worktype"], r["status"]) for r in owld.results()] == [("P-1", "NF")]


@pytest.mark.parametrize("finder", ["Pminus1=1,2,2699,-1,100,100", "Factor=2699,1,20"])
def test_a_factor_ends_the_waiting_work_on_its_number(owld, finder):
    cofactor = 'PRP=1,2,2699,-1,"5399"'
    owld.start().add(finder, 2699, "Test=2699", "Factor=2699,30,31", cofactor, 521)
    results = owld.drain()
    assert [(r["exponent"], r["status"], "known-factors" in r) for r in results] == [
        (2699, "F", False),
        (2699, "C", True),
        (521, "P", False),
    ]
    owld.add("Test=2699")
    assert verdict(owld.drain()[-1]) == expected("LL", 2699)


def test_a_line_that_its_own_pm1_ended_is_not_tested_when_added_again(owld):
    line = "B1=100,B2=100;PRP=1,2,2699,-1"
    owld.start().add(line)
    assert [result["status"] for result in owld.drain()] == ["F"]
    assert "done already, by job 1" in owld.ctl("add", line, check=2).stderr


@pytest.mark.parametrize("why", ["offline", "local", "refused"])
def test_no_test_is_fetched_of_a_number_whose_factor_the_server_lacks(owld, server, why):
    server.inject("ar", 9)
    if why != "offline":
        owld.join(server, preference="none")
    owld.start().request("add", lines=["Factor=N/A,2699,1,20"], local=why == "local")
    wait_for(lambda: owld.results() and owld.is_delivered())
    server.ledger.offer(150, 150, 2699)
    owld.join(server).request("reload")
    wait_for(lambda: server.ledger.assignments and not server.ledger.in_state("open"))
    assert [result["worktype"] for result in owld.drain()] == ["TF"]


def test_trial_factoring_goes_on_after_a_factor_if_told_to(owld):
    owld.configure(tf_continue="yes")
    owld.start().add("Pminus1=1,2,2699,-1,100,100", "Factor=2699,30,31", 2699)
    assert [result["worktype"] for result in owld.drain()] == ["P-1", "TF"]


def test_a_factor_ends_a_running_test_and_gives_its_assignment_back(owld, server):
    owld.use_devices(2)
    owld.fault("gpu 0", "slow")
    server.ledger.offer(150, 150, 100043)
    owld.join(server, "[gpu 0]\nwork = prp\n[gpu 1]\nwork = pm1\npreference = none\n").start()
    owld.wait_running(0)
    owld.request("pause", gpu=1)
    owld.add("Pminus1=N/A,1,2,100043,-1,10,10")
    owld.request("resume", gpu=1)
    wait_for(lambda: owld.is_delivered() and not server.ledger.in_state("open"))
    assert 200087 in factors(server.ledger.results)
    assert len(server.ledger.results) == 1


def test_work_that_is_queued_or_done_is_named_and_not_repeated(owld, server):
    owld.join(server, preference="none").start().request("pause")
    owld.add(2693, "Factor=N/A,1277,22,23")
    wait_for(lambda: owld.queue()[0]["assigned"])
    assert "queue already, as job 1" in owld.ctl("add", "M2693", check=2).stderr
    assert owld.ctl("add", "Factor=N/A,1277,20,25").stdout.splitlines() == [
        "Added job 3, TF M1277 20-22; the rest is left to job 2",
        "Added job 4, TF M1277 23-25",
    ]
    owld.request("resume")
    wait_for(owld.is_delivered)
    for _ in ("from memory or the database", "after a restart"):
        assert "done already, by job 1" in owld.ctl("add", 2693, check=2).stderr
        assert "done already" in owld.ctl("add", "Factor=1277,21,24", check=2).stderr
        owld.stop()
        owld.start()
    owld.ctl("add", "--again", "Factor=N/A,1277,21,24")
    assert len(owld.drain()) == 5


def test_an_exponent_that_another_has_waits_for_the_word(owld, server):
    server.ledger.taken.add(2699)
    owld.join(server, preference="none").start().add(2699, "Test=N/A,127")
    assert "owlctl allow 1" in wait_for(lambda: owld.notices().get("held"))
    wait_for(lambda: server.ledger.results)
    owld.stop()
    assert "cannot be run" in owld.owld("--until-done", check=1).stderr
    assert [job["state"] for job in owld.start().queue()] == ["held"]
    assert "Allowed job 1" in owld.ctl("allow", "M2699").stdout
    wait_for(lambda: len(server.ledger.results) == 2)
    assert "held" not in owld.notices()


def test_offline_results_go_out_only_at_the_word(owld, server):
    owld.start().add(521, "Test=607", "Test=1277", "Test=1283")
    made = owld.drain()
    owld.join(server, preference="none")
    owld.request("reload")
    owld.add("Test=N/A,1289")
    wait_for(lambda: server.ledger.results and owld.is_delivered())
    owld.request("sync", resend=True)
    owld.stop()
    assert "4 jobs" in owld.start().notices()["withheld"]
    assert [result["exponent"] for result in server.ledger.results] == [1289]
    assert owld.results(unsent=True) == made

    owld.ctl("send", "M521", 3)
    wait_for(lambda: len(server.ledger.results) == 3 and owld.is_delivered())
    assert [upload.verdict for upload in server.proofs.uploads] == ["valid"]
    owld.ctl("send", 3, check=2)
    assert "2 jobs" in owld.ctl("mark-sent", "--all").stdout
    wait_for(lambda: not owld.results(unsent=True))
    assert "withheld" not in owld.notices()
    assert owld.results()[:4] == made
    assert len(server.ledger.results) == 3


def test_a_result_that_was_submitted_by_hand_still_gets_its_proof_through(owld, server):
    server.inject("ar", 9)
    owld.join(server, preference="none").start().add("PRP=N/A,1,2,1277,-1")
    wait_for(lambda: owld.status()["outbox"]["refused"] and owld.is_delivered())
    (line,) = owld.ctl("results", "--unsent").stdout.splitlines()
    result = json.loads(line)
    server.ledger.proofs_due["tawny", 1277, result["proof"]["md5"]] = result
    owld.ctl("mark-sent", 1)
    wait_for(lambda: [upload.verdict for upload in server.proofs.uploads] == ["valid"])
    wait_for(lambda: not owld.results(unsent=True) and owld.status()["healthy"])
    assert len(server.seen("ar")) == 1


def test_a_deleted_state_directory_is_truly_told(owld):
    owld.configure(retry_interval="0.2s")
    owld.fault("gpu 0", "slow")
    owld.start().add(9973)
    owld.wait_running()
    shutil.rmtree(owld.state)
    wait_for(lambda: "has been deleted" in owld.notices().get("disk", ""))
    assert "are lost" in owld.notices()["disk"]
    assert "Nothing is lost" not in owld.log()
    assert "intact" not in owld.log()
