"""An assignment is closed with its last job, and what a job has found outlives the assignment."""

import json
import shutil
import threading

import pytest
from harness import wait_for


def reports(server):
    """The type of each result that was sent, and whether it closed its assignment."""
    return [(int(each.query["r"]), each.query["d"] == "1") for each in server.seen("ar")]


def check_in(owld):
    """Unlike `sync`, this does not look for lost assignments."""
    owld.request("reload")


def test_an_assignment_closes_with_its_last_job(owld, server):
    key = server.ledger.hand_out(150, 1277)
    owld.join(server).start()
    owld.add(f"Pminus1={key},1,2,1277,-1,100,1000", f"PRP={key},1,2,1277,-1,60,0")
    wait_for(owld.is_delivered)
    assert reports(server) == [(5, False), (150, True)]
    assert len(server.ledger.results) == 2


def test_the_levels_of_an_assignment_go_in_order_whichever_finished_first(owld, server):
    key = server.ledger.hand_out(2, 1277)
    server.stop()
    owld.join(server).start()
    owld.add(*(f"Factor={key},1277,{level},{level + 1}" for level in (22, 20, 21)))
    owld.wait_until_idle()
    server.start()
    owld.urge(owld.is_delivered)
    assert [each.query["sf"] for each in server.seen("ar")] == ["20", "21", "22"]
    assert reports(server) == [(4, False), (4, False), (4, True)]


@pytest.mark.parametrize("removed", [0, 1])
def test_removing_one_job_of_an_assignment_leaves_it_to_the_other(owld, server, removed):
    key = server.ledger.hand_out(2, 1277)
    owld.join(server).start().request("pause")
    jobs = owld.add(f"Factor={key},1277,20,21", f"Factor={key},1277,21,22")
    owld.request("remove", job=jobs[removed])
    owld.request("sync")
    assert server.seen("au") == []
    owld.request("resume")
    wait_for(owld.is_delivered)
    assert reports(server) == [(4, True)]


def test_a_fruitless_pm1_is_sent_at_once_and_the_assignment_kept(owld, server):
    key = server.ledger.hand_out(150, 19937)
    owld.fault("gpu 0", "slow")
    owld.join(server).start()
    (job,) = owld.add(f"B1=10,B2=20;PRP={key},1,2,19937,-1,60,1")
    wait_for(lambda: server.ledger.results)
    assert reports(server) == [(5, False)]
    assert [each["job"] for each in owld.queue()] == [job]

    owld.request("remove", job=job, force=True)
    wait_for(lambda: server.ledger.in_state("returned") and owld.is_delivered())
    assert len(server.seen("ar")) == 1


@pytest.mark.parametrize("state", ["cancelled", "unneeded"])
def test_a_factor_outlives_the_end_of_its_assignment(owld, server, state):
    server.ledger.offer(12, 2, 1289, sf=20, ef=70)  # which would take days
    owld.join(server, preference="tf", tf_continue="yes").start()
    wait_for(lambda: "15856636079" in owld.log())
    assert server.ledger.results == []
    (assignment,) = server.ledger.in_state("open")
    assignment.state = state
    check_in(owld)
    (result,) = wait_for(lambda: server.ledger.results)
    assert "15856636079" in result["factors"]
    assert [each.query["k"] for each in server.seen("ar")] == ["0"]


@pytest.mark.parametrize("state", ["cancelled", "unneeded"])
def test_a_prime_outlives_the_end_of_its_assignment_and_gets_its_proof(owld, server, state):
    server.ledger.offer(150, 150, 4423, pp=5)
    owld.fault("vault", 10**9)  # the proof cannot be built yet
    owld.join(server, retry_interval="0.1s").start()
    wait_for(lambda: "probable prime" in owld.log())
    (assignment,) = server.ledger.in_state("open")
    assignment.state = state
    check_in(owld)
    wait_for(lambda: not any(job["assigned"] for job in owld.queue()))
    owld.fault("vault", None)
    owld.request("resume")

    wait_for(lambda: [upload.verdict for upload in server.proofs.uploads] == ["valid"])
    assert [result["status"] for result in server.ledger.results] == ["P"]


def test_a_factor_gives_back_the_test_of_its_number(owld, server):
    factoring, test = server.ledger.hand_out(2, 1289), server.ledger.hand_out(150, 1289)
    owld.join(server).start().add(f"Factor={factoring},1289,20,35", f"PRP={test},1,2,1289,-1")
    wait_for(owld.is_delivered)
    assert reports(server) == [(1, True)]
    assert server.ledger.assignments[test].state == "returned"


@pytest.mark.parametrize("code", [4, 5, 9, 40])
def test_a_refused_result_is_set_aside_and_holds_up_no_other(owld, server, code):
    server.inject("ar", code)
    owld.join(server).start().add("Test=1277,60,1", "Test=1283,60,1")
    wait_for(lambda: f"error {code}" in str(owld.notices()) and owld.is_delivered())
    refused, accepted = (json.loads(request.query["m"]) for request in server.seen("ar"))
    assert server.ledger.results == [accepted]
    wait_for(lambda: owld.results(unsent=True) == [refused])


def test_a_server_that_refuses_every_result_is_asked_for_no_more_work(owld, server):
    server.inject("ar", *[40] * 100)
    for exponent in (1277, 1283, 1289, 1291, 1297, 1301, 1303, 1307, 1319, 1321):
        server.ledger.offer(101, 101, exponent, sf=60, p1=1)
    owld.join(server, preference="ll-double-check", max_assignments=1).start()
    wait_for(lambda: "one result after another" in str(owld.notices()) and owld.is_delivered())
    assert server.ledger.stock
    wait_for(lambda: owld.status()["outbox"]["refused"] == len(server.ledger.assignments))
    assert len(owld.results(unsent=True)) == len(server.ledger.assignments)

    server.forget_faults()
    owld.ctl("sync", "--resend")
    wait_for(lambda: len(server.ledger.in_state("reported")) == 10)


def test_code_40_counts_as_delivery_of_a_result_that_was_sent_before_a_crash(owld, server):
    server.inject("ar", "stall")
    owld.join(server).start().add("Test=1277,60,1")
    wait_for(lambda: server.seen("ar"))
    owld.kill()
    wait_for(owld.start().is_delivered)
    assert [request.code for request in server.seen("ar")] == [0, 40]
    wait_for(lambda: not owld.results(unsent=True))
    assert owld.notices() == {}


@pytest.mark.parametrize("code", [40, 43, 47])
def test_the_answer_to_a_repeat_does_not_leave_its_assignment_held(owld, server, code):
    server.ledger.repeat_code = code
    key = server.ledger.hand_out(150, 1277)
    server.inject("ar", "lost")
    owld.join(server).start()
    owld.add(f"Pminus1={key},1,2,1277,-1,100,1000", f"PRP={key},1,2,1277,-1,60,0")
    owld.urge(owld.is_delivered)
    assert server.ledger.assignments[key].state == "reported"


def test_a_test_ends_at_once_if_its_pm1_shows_that_it_is_not_needed(owld, server):
    key = server.ledger.hand_out(150, 19937)
    owld.join(server, work="pm1", preference="none").start().request("pause")
    owld.add(f"Pminus1={key},1,2,19937,-1,10,20", f"PRP={key},1,2,19937,-1,60,0")
    wait_for(lambda: server.seen("ap"))
    server.inject("ar", 47)
    owld.request("resume")
    wait_for(owld.is_delivered)
    assert "which is dropped" in owld.log()


def test_a_repeat_that_draws_code_40_is_unsent_if_its_proof_is_refused(owld, server):
    server.inject("ar", 3, 40)
    owld.join(server).start().add(1277)
    wait_for(lambda: owld.status()["outbox"]["refused"])
    assert [result["exponent"] for result in owld.results(unsent=True)] == [1277]
    owld.ctl("sync", "--resend")
    wait_for(lambda: server.ledger.results and server.proofs.uploads)


def test_a_proof_that_is_there_already_does_not_pass_for_the_result(owld, server):
    server.inject("ar", 43)
    server.inject("offer", 409)
    owld.join(server).start().add(1277)
    wait_for(lambda: owld.status()["outbox"]["refused"])
    assert [result["exponent"] for result in owld.results(unsent=True)] == [1277]


@pytest.mark.parametrize("command", [("mark-sent", "--all"), ("sync", "--resend")])
def test_the_proof_of_a_result_that_was_submitted_on_the_web_is_uploaded(owld, server, command):
    server.inject("ar", *[9] * 10)
    owld.join(server).start().add(1277)
    wait_for(lambda: "error 9" in str(owld.notices()) and owld.is_delivered())
    server.ledger.submit(json.loads(owld.ctl("results", "--unsent").stdout))

    owld.ctl(*command)
    wait_for(lambda: [upload.verdict for upload in server.proofs.uploads] == ["valid"])
    wait_for(lambda: owld.is_delivered() and not owld.results(unsent=True))
    assert owld.notices() == {}


def test_a_result_that_is_resent_after_its_assignment_has_closed_goes_without_the_id(owld, server):
    key = server.ledger.hand_out(2, 1277)
    server.inject("ar", 7)
    owld.join(server).start().add(f"Factor={key},1277,20,21", f"Factor={key},1277,21,22")
    wait_for(lambda: server.ledger.in_state("reported") and owld.status()["outbox"]["refused"])
    owld.ctl("sync", "--resend")
    wait_for(lambda: len(server.ledger.results) == 2)
    assert [each.query["k"] for each in server.seen("ar")] == [key, key, "0"]


def test_an_exponent_that_is_taken_waits_for_the_user(owld, server):
    server.ledger.taken.add(1277)
    owld.join(server).start()
    taken, _ = owld.add(1277, 1283)
    wait_for(lambda: server.ledger.results)
    owld.stop()
    owld.start().request("sync")
    assert [job["job"] for job in owld.queue()] == [taken]
    assert "taken" in str(owld.notices())
    assert not owld.status()["healthy"]

    owld.ctl("allow", taken)
    wait_for(lambda: len(server.ledger.results) == 2 and not owld.notices())
    assert [each.query["n"] for each in server.seen("ra")] == ["1277", "1283"]


@pytest.mark.parametrize("is_answered_first", [True, False])
def test_an_exponent_that_is_taken_runs_once_its_assignment_is_imported(
    owld, server, tmp_path, is_answered_first
):
    key = server.ledger.hand_out(150, 1277)
    (tmp_path / "worktodo.txt").write_text(f"PRP={key},1,2,1277,-1\n")
    may_answer = threading.Event()
    server.inject("ra", lambda reply: may_answer.wait() and reply)
    owld.join(server).start().request("pause")
    owld.add(1277)
    wait_for(lambda: server.seen("ra"))
    if is_answered_first:
        may_answer.set()
        wait_for(lambda: "held" in owld.notices())
    owld.ctl("import", tmp_path)
    may_answer.set()
    wait_for(lambda: server.seen("ap"))
    assert [job["state"] for job in owld.queue()] == ["queued"]
    owld.request("resume")
    wait_for(lambda: server.ledger.in_state("reported"))


def test_an_exponent_that_we_hold_ourselves_is_not_called_taken(owld, server):
    owld.join(server).start().add("Factor=1277,20,21", 1277)
    wait_for(lambda: len(server.ledger.results) == 2 and owld.is_delivered())
    assert (owld.notices(), server.ledger.in_state("open")) == ({}, [])


def test_work_that_is_added_does_not_wait_long_for_a_silent_server(owld, server):
    server.inject("uc", "stall")
    owld.join(server).start().add(1277)
    assert [result["exponent"] for result in owld.drain()] == [1277]
    assert len(server.requests) == 1


def test_a_server_that_refuses_reservations_still_gets_the_results(owld, server):
    server.inject("ra", 9)
    owld.join(server).start().add(1277, 1283)
    wait_for(lambda: len(server.ledger.results) == 2)
    assert "administrators to admit" in owld.notices()["PrimeNet reservations"]
    assert len(server.seen("ra")) == 1


def lose_all_but_the_identity(owld):
    owld.stop()
    identity = (owld.state / "primenet").read_bytes()
    shutil.rmtree(owld.state)
    owld.state.mkdir()
    (owld.state / "primenet").write_bytes(identity)


def test_sync_recovers_the_assignments_from_the_identity_alone(owld, server):
    owld.join(server, preference="none").start().request("pause")
    owld.add(1277, "Factor=1283,20,21", "Test=1291,60,1")
    wait_for(lambda: len(server.seen("ap")) >= 3)
    lose_all_but_the_identity(owld)

    owld.start().ctl("sync")
    wait_for(lambda: len(server.ledger.in_state("reported")) == 3)
    owld.ctl("sync")
    assert len(owld.drain()) == len(server.ledger.assignments) == 3


def test_leave_gives_back_even_what_only_the_server_knows_of(owld, server):
    owld.join(server).start().request("pause")
    owld.add(1277)
    wait_for(lambda: server.seen("ap"))
    lose_all_but_the_identity(owld)
    owld.start().request("pause")
    owld.add(1283)
    wait_for(lambda: len(server.seen("ap")) >= 2)

    wait_for(lambda: owld.request("leave")["nothing_held"])
    assert len(server.ledger.in_state("returned")) == 2
    server.ledger.offer(150, 150, 1289)
    owld.stop()
    owld.start().request("sync")
    assert server.ledger.stock

    owld.request("resume")
    owld.urge(lambda: server.ledger.results)


def test_leave_releases_the_jobs_of_mersenne_ca(owld, server):
    server.tf1g.stock = [(1000000007, 80, 81), (1000000009, 80, 81), (1000000021, 80, 81)]
    owld.fault("gpu 0", "hang")
    owld.join(server, preference="tf1g", max_assignments=2).start()
    wait_for(lambda: len(owld.queue()) == 2)
    wait_for(lambda: owld.request("leave", now=True, force=True)["nothing_held"])
    assert (len(server.tf1g.released), server.tf1g.held) == (2, {})


def test_an_assignment_that_the_server_would_not_take_back_is_offered_again(owld, server):
    server.inject("au", 9)
    owld.join(server).start().request("pause")
    (job,) = owld.add(1277)
    wait_for(lambda: server.seen("ap"))
    owld.request("remove", job=job)
    wait_for(lambda: server.seen("au") and owld.is_delivered())
    owld.request("sync")
    assert (len(server.ledger.in_state("returned")), owld.queue()) == (1, [])
