"""ECM's way from PrimeNet, a work folder or an import, to its report."""

import json

from foreign import ID, paused, put
from harness import wait_for

# These divide M251, and M521 is prime.
SMALL = ["503", "54217"]
LARGE = "178230287214063289511"
KNOWN = ",".join(SMALL)


def reports(server):
    return [request.query for request in server.seen("ar") if not request.code]


def states(owld):
    return [job["state"] for job in json.loads(owld.ctl("history", "--json").stdout)["jobs"]]


def test_an_assignment_outlasts_kills_and_its_curves_are_reported_once(owld, server):
    ledger = server.ledger
    ledger.offer(5, 5, 521, B1="5e2", B2=5000.5, CR=3)
    owld.fault("gpu 0", "slow")
    owld.join(server, preference="ecm", checkpoint_interval="0.1s").start()
    for reached in (0.05, 0.1):
        wait_for(lambda at=reached: owld.wait_running()["fraction"] > at)
        owld.request("sync")
        owld.kill()
        owld.start()
    owld.fault("gpu 0", None)

    wait_for(lambda: ledger.in_state("reported") and owld.is_delivered())
    (result,) = ledger.results
    assert (result["status"], result["b1"], result["b2"]) == ("NF", 500, 5000)
    assert f"of {result['curves']} curves" in owld.log()  # as many as fill the device
    assert [(each["r"], each["d"]) for each in reports(server)] == [("6", "1")]
    (assignment,) = ledger.assignments.values()
    assert any(each.get("stage", "").startswith("C") for each in assignment.check_ins)


def test_a_factor_is_reported_and_its_cofactor_tested(owld, server):
    ledger = server.ledger
    server.inject("ar", "lost")
    owld.join(server, preference="none").start().add(f'ECM=1,2,251,-1,29063,147863,1,46,"{KNOWN}"')
    wait_for(lambda: server.seen("ar"))
    owld.kill()
    owld.start().urge(lambda: len(ledger.results) > 1 and owld.is_delivered())

    find, test = ledger.results
    assert (find["factors"], find["sigma"], find["stage"]) == ([LARGE], 46, 2)
    assert (test["worktype"], test["status"]) == ("PRP-3", "C")
    assert test["known-factors"] == [*SMALL, LARGE]
    assert len(ledger.in_state("reported")) == 1


def test_small_factors_and_small_bounds_are_kept_from_the_server(owld, server):
    server.ledger.offer(8, 5, 251, B1=100, B2=100, CR=500, kf="503")
    owld.join(server, preference="ecm-cofactor").start().add("ECM=1,2,521,-1,100,100,2")
    wait_for(lambda: len(server.ledger.in_state("returned")) == 2 and owld.is_delivered())
    wait_for(lambda: sorted(states(owld)) == ["local", "trivial", "trivial"])
    assert not server.seen("ar")
    assert [each.query["CR"] for each in server.seen("ra")] == ["2"]
    assert [each["factors"] for each in owld.results() if each["status"] == "F"] == [["54217"]]


def test_a_line_that_is_repeated_is_more_curves_and_runs_though_others_hold_its_number(
    owld, server
):
    server.ledger.taken.add(521)
    owld.join(server, preference="none").start()
    line = "ECM=1,2,521,-1,50000,50000,{}"
    owld.add(line.format(1), line.format(2))
    wait_for(lambda: len(server.ledger.results) == 2)
    paused_jobs = owld.request("pause") and owld.add(line.format(1), line.format(1))
    assert [job["job"] for job in owld.queue()] == paused_jobs
    assert [(each["k"], each["CR"]) for each in reports(server)] == [("0", "1"), ("0", "2")]


def test_like_results_of_one_second_are_all_delivered(owld, tmp_path):
    owld.configure(work_folder=tmp_path, retry_interval="0.1s")
    put(tmp_path, "worktodo.txt", "ECM=1,2,521,-1,10,10,1\n" * 20)
    owld.owld("--until-done")
    assert len(set((tmp_path / "results.json.txt").open())) == 20


def test_a_factor_ends_curves_on_the_number_and_is_made_known_to_those_on_a_cofactor(owld):
    owld.configure(work="ecm, tf")
    paused(owld).add(
        'Factor=251,10,16,"503"',
        "Factor=521,10,16",
        'ECM=1,2,251,-1,10,10,1,"503"',
        "ECM=1,2,251,-1,10,10,1",
    )
    owld.request("resume")
    assert [(each["worktype"], each.get("known-factors")) for each in owld.drain()] == [
        ("TF", ["503"]),
        ("TF", None),
        ("ECM", SMALL),
    ]


def test_curves_that_have_begun_are_told_of_a_factor_and_go_on(owld):
    """No curve can miss 54217, which leaves a prime."""
    line = f'ECM=1,2,251,-1,5000,5000,{{}},"503,{LARGE},61676882198695257501367"'
    owld.use_devices(2)
    owld.fault("gpu 0", "slow")
    owld.configure(work="ecm")
    owld.start().request("pause", gpu=1)
    owld.add(line.format(3))
    owld.wait_running()
    owld.fault("gpu 0", "hang")
    owld.request("resume")
    (finder,) = owld.add(line.format("1,6"))
    wait_for(lambda: finder not in [job["job"] for job in owld.queue()])
    owld.fault("gpu 0", None)

    curves, found = owld.drain()
    assert found["factors"] == ["54217"]
    assert (curves["status"], curves["curves"]) == ("NF", 3)
    assert "54217" in curves["known-factors"]


def test_a_job_with_too_little_memory_names_its_need_and_runs_once_it_has_more(owld):
    owld.configure(memory="16KiB", retry_interval="0.1s")
    owld.start().add("ECM=1,2,1279,-1,100,2000,3")
    wait_for(lambda: "parked" in owld.log())
    assert "stage 2 of ECM needs about" in owld.ctl("queue").stdout
    assert not owld.results()

    owld.configure(memory="1MiB")
    owld.ctl("reload")
    owld.ctl("resume")
    (result,) = owld.drain()
    assert (result["b2"], result["curves"]) == (2000, 3)


def test_no_cofactor_is_queued_where_no_card_would_test_it(owld):
    owld.configure(work="ecm")
    owld.start().add("ECM=1,2,251,-1,200,200,500")
    assert {result["worktype"] for result in owld.drain()} == {"ECM"}


def test_each_copy_of_a_line_in_a_work_folder_is_run(owld, tmp_path):
    owld.configure(work_folder=tmp_path, retry_interval="0.1s")
    line = "ECM2=1,2,521,-1,100,100,3\n"
    put(tmp_path, "worktodo.txt", f"{line}# mine\n{line}ECM2={ID},1,2,521,-1,100,100,2\n{line}")
    owld.owld("--until-done")
    assert (tmp_path / "worktodo.txt").read_text() == "# mine\n"
    results = [json.loads(text) for text in (tmp_path / "results.json.txt").open()]
    assert len(results) == 4
    assert [result["curves"] for result in results if "aid" not in result] == [3, 3, 3]


def test_a_line_that_is_reserved_in_a_work_folder_keeps_its_job(owld, tmp_path):
    owld.configure(work_folder=tmp_path, retry_interval="0.1s")
    paused(owld)
    line = "ECM2={}1,2,521,-1,100,100,3\n"
    put(tmp_path, "worktodo.txt", line.format("") * 2)
    jobs = wait_for(lambda: len(queue := owld.queue()) == 2 and queue)
    put(tmp_path, "worktodo.txt", line.format(f"{ID},") + line.format(""))
    wait_for(lambda: [job["assigned"] for job in owld.queue()] in ([True, False], [False, True]))
    assert [job["job"] for job in owld.queue()] == [job["job"] for job in jobs]


def test_an_import_takes_each_copy_once_and_sends_the_results_of_prime95(owld, server, tmp_path):
    result = {"status": "NF", "exponent": 521, "worktype": "ECM", "b1": 50000, "b2": 5000000}
    result |= {"curves": 5, "Edwards": {}, "timestamp": "2027-01-02 03:04:05"}
    result["program"] = {"name": "Prime95", "version": "30.19"}
    put(tmp_path, "worktodo.txt", "ECM=N/A,1,2,521,-1,50000,5000000,5\n" * 2)
    put(tmp_path, "results.json.txt", json.dumps(result))
    put(tmp_path, "results.txt", "M521 completed 5 ECM Edwards curves, B1=50000, B2=5000000\n")
    paused(owld.join(server, preference="none"))
    for _ in range(2):
        owld.ctl("import", tmp_path)
        assert len(owld.queue()) == 2
    assert wait_for(lambda: server.ledger.results) == [result]


def test_a_second_import_does_not_run_a_named_curve_again(owld, tmp_path):
    put(tmp_path, "worktodo.txt", "ECM=1,2,521,-1,100,100,1,7\n")
    owld.start()
    for _ in range(2):
        owld.ctl("import", tmp_path)
        assert len(owld.drain()) == 1


def test_like_jobs_are_exported_and_imported_as_two(owld, other, tmp_path):
    jobs = paused(owld).add(*["ECM=1,2,521,-1,100,100,3"] * 2)
    owld.ctl("export", *jobs, tmp_path / "out")
    paused(other)
    for _ in range(2):
        other.ctl("import", tmp_path / "out")
        assert len(other.queue()) == 2


def test_a_large_crop_is_moved_and_the_curves_before_it_are_reported_once(owld, other, tmp_path):
    (job,) = owld.start().add("ECM=1,2,4423,-1,100,200,1000000")
    wait_for(lambda: owld.wait_running()["fraction"] > 100 / 1000000)
    owld.ctl("export", job, tmp_path / "out")
    assert not owld.results()

    paused(other).ctl("import", tmp_path / "out")
    other.ctl("remove", "--force", other.queue()[0]["job"])
    (result,) = other.drain()
    assert result["curves"] > 0
