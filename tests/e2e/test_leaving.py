"""Ways to be rid of work: remove, leave and --until-done."""

import os

import pytest
from harness import expected, primes, verdict, wait_for

AID = "0123456789ABCDEF0123456789ABCDEF"


def numbers(owld):
    return [job["job"] for job in owld.queue()]


def test_remove_takes_many_names_or_none(owld):
    owld.start().request("pause")
    owld.add(*primes(1000, 12))
    for wrong in (["1", "99"], ["1", "5-3"], ["1", "M2-3"], ["1x"], ["-"], ["1", "--all"], []):
        owld.ctl("remove", *wrong, check=2)
    assert len(numbers(owld)) == 12
    assert owld.ctl("remove", "2-4", 3, "M1009", "M1049-M1051").stdout.count("Removed") == 6
    assert numbers(owld) == [5, 6, 7, 10, 11, 12]
    owld.ctl("remove", "--all")
    owld.ctl("remove", "--all")
    assert not list(owld.state.glob("queued/*"))


def test_remove_wants_force_for_much_work(owld):
    owld.configure(work="ll")
    (owld.place_job("running", 1, "332192831") / "checkpoint").touch()
    owld.start().add(332192857)
    assert "--force" in owld.ctl("remove", "--all", check=2).stderr
    assert numbers(owld) == [1, 2]
    owld.ctl("remove", 2)
    owld.ctl("remove", 1, "--force")
    assert not numbers(owld)


def test_remove_says_truly_what_becomes_of_an_assignment(owld, server):
    owld.start().request("pause")
    owld.add(f"PRP={AID},1,2,1277,-1", f"PRP={AID[::-1]},1,2,1283,-1")
    assert "stays held" in owld.ctl("remove", 1).stdout
    server.stop()
    owld.join(server).request("reload")
    assert "goes back to PrimeNet" in owld.ctl("remove", 2).stdout


def test_remove_gives_back_no_assignment_that_is_shared_or_expired(owld):
    owld.configure(work="ll")
    owld.place_job("queued", 1, "PRP=N/A,1,2,1283,-1", gpu=0)
    owld.start().add(f"Factor={AID},1277,20,21", f"Factor={AID},1277,21,22")
    jobs = owld.request("remove", all=True)["jobs"]
    assert [job["given_back"] for job in jobs] == [False, False, True]


def test_a_job_that_is_removed_as_a_worker_takes_it_leaves_nothing(owld):
    owld.fault("folder", "hang")
    owld.start().add("Test=2699")
    wait_for(lambda: owld.gpu()["job"])
    owld.request("remove", job=1)
    owld.fault("folder", None)
    owld.add("Test=1277")
    assert len(owld.drain()) == 1
    owld.stop()
    assert not list(owld.state.glob("running/*"))
    assert not [key for key in owld.start().notices() if key.startswith("unreadable")]


def offer_tests(server, exponents):
    for exponent in exponents:
        server.ledger.offer(150, 150, exponent)


def test_leave_finishes_what_has_begun_and_gives_back_the_rest(owld, server):
    owld.fault("gpu 0", "slow")
    offer_tests(server, primes(19990, 20))
    owld.join(server, max_assignments=3, checkpoint_interval="0.1s").start().wait_running()
    wait_for(lambda: list(owld.state.glob("running/*/checkpoint")))  # or the kill undoes its start
    wait_for(lambda: len(owld.queue()) == 3)
    assert "1 assigned job to finish" in owld.ctl("leave").stdout
    wait_for(lambda: len(server.ledger.in_state("returned")) == 2)
    assert "leaving" in owld.ctl("add", f"PRP={AID},1,2,1277,-1", check=2).stderr

    owld.kill()
    owld.fault("gpu 0", None)
    owld.start()
    wait_for(lambda: "nothing is held" in owld.log())
    assert "Nothing is held" in owld.ctl("leave").stdout
    states = sorted(each.state for each in server.ledger.assignments.values())
    assert states == ["reported", "returned", "returned"]

    owld.fault("gpu 0", "slow")
    assert "No longer leaving" in owld.ctl("resume").stdout
    wait_for(lambda: server.ledger.in_state("open"))


def test_leave_now_gives_back_all_but_wants_force_for_much_work(owld, server):
    owld.join(server, work="ll", preference="none")
    server.ledger.offer(150, 150, 332192831)
    assignment = server.ledger.stock.pop()
    server.ledger.assignments[AID] = assignment
    (owld.place_job("running", 1, f"PRP={AID},1,2,332192831,-1", gpu=0) / "checkpoint").touch()
    owld.start().request("pause")
    owld.add("Test=N/A,127")
    assert "--force" in owld.ctl("leave", "--now", check=2).stderr
    assert not owld.status()["leaving"]
    owld.ctl("leave", "--now", "--force")
    wait_for(lambda: assignment.state == "returned")
    assert numbers(owld) == [2]


def test_leave_says_so_while_the_server_will_not_take_an_assignment_back(owld, server):
    server.inject("au", *[9] * 100)
    owld.join(server).start().request("pause")
    owld.add(1277, 1283)
    wait_for(lambda: len(server.seen("ap")) >= 2)
    for _ in ("at first", "after a restart"):
        assert "Nothing is held" not in owld.ctl("leave").stdout
        wait_for(lambda: "does not take back" in owld.ctl("leave").stdout)
        owld.stop()
        owld.start()
    assert "nothing is held" not in owld.log()
    assert "gave back" not in owld.log()
    server.forget_faults()
    owld.urge(lambda: "Nothing is held" in owld.ctl("leave").stdout)
    assert len(server.ledger.in_state("returned")) == 2


def test_leave_forgets_a_refusal_once_the_assignment_has_expired(owld, server):
    server.inject("au", *[9] * 100)
    owld.join(server).start().request("pause")
    owld.add(1277)
    wait_for(lambda: server.seen("ap"))
    wait_for(lambda: owld.request("leave")["return_refused"])
    (assignment,) = server.ledger.assignments.values()
    assignment.state = "cancelled"
    owld.urge(lambda: owld.request("leave")["nothing_held"])


def test_until_done_fails_while_assigned_work_is_unsent(owld):
    owld.place_job("queued", 1, "Test=127")
    owld.owld("--until-done")
    owld.place_job("queued", 2, f"Test={AID},1277")
    assert "no PrimeNet user" in owld.owld("--until-done", check=1).stderr
    owld.start().ctl("mark-sent", 2)
    owld.stop()
    owld.owld("--until-done")


def test_a_refused_result_fails_until_done_and_is_named_by_leave(owld, server):
    server.ledger.offer(101, 101, 1277)
    server.ledger.assignments[AID] = server.ledger.stock.pop()
    server.inject("ar", 9)
    owld.place_job("queued", 1, f"Test={AID},1277")
    assert "refused" in owld.join(server).owld("--until-done", check=1).stderr
    answer = owld.start().ctl("leave").stdout
    assert answer.startswith("The server has refused the results of 1 job")
    assert "Nothing is held" not in answer


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_a_state_directory_to_its_owner(owld):
    owld.place_job("queued", 1, "521")
    owld.place_job("reported", 2, "127", results=[{"status": "P"}], accepted=1)
    for path in [owld.state, *owld.state.rglob("*")]:
        os.chown(path, 4321, 8765)
    owld.owld("--until-done")
    paths = list(owld.state.rglob("*"))
    assert {"proof", "history.db", "lock"} <= {path.name for path in paths}
    assert {(path.stat().st_uid, path.stat().st_gid) for path in paths} == {(4321, 8765)}


def test_until_done_says_once_that_jobs_do_not_fit_the_disk(owld):
    owld.configure(disk_limit="1M")
    for number, exponent in enumerate(primes(10**7, 300), 1):
        owld.place_job("queued", number, str(exponent))
    owld.place_job("queued", 301, "Test=2699")
    log = owld.owld("--until-done", check=1).stderr
    assert log.count("waits: it needs") == 1
    assert "300 jobs cannot be run" in log
    assert verdict(owld.start().results()[0]) == expected("LL", 2699)


@pytest.mark.parametrize("fault", ["no-permission", "read-only"])
def test_a_state_directory_that_is_unwritable_for_a_while_parks_nothing(owld, fault):
    owld.configure(retry_interval="0.1s", checkpoint_interval="0.1s")
    owld.fault("gpu 0", "slow")
    owld.start().add(9973)
    owld.wait_running()
    owld.fault("disk", fault)
    wait_for(lambda: "Cannot write" in owld.notices().get("disk", "") or "parked" in owld.notices())
    assert "parked" not in owld.notices()
    owld.fault("gpu 0", None)
    owld.fault("disk", None)
    assert verdict(owld.drain()[0]) == expected("PRP", 9973)
