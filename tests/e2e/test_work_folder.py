"""A work folder as the source of work and the sink of results."""

import hashlib
import json
import random
import time

import pytest
from foreign import ID, P, put
from harness import expected, primes, verdict, wait_for


@pytest.fixture
def folder(owld, tmp_path):
    owld.configure(work_folder=tmp_path, proof_power=3, retry_interval="0.1s")
    return tmp_path


def results_in(folder):
    path = folder / "results.json.txt"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def replace_work(folder, text):
    put(folder, "new", text)
    (folder / "new").rename(folder / "worktodo.txt")


def lines(owld):
    return [job["line"] for job in owld.queue()]


def test_status_points_to_the_folder_and_not_to_a_user(owld, folder):
    owld.start().wait_for_status(lambda status: status["gpus"][0]["state"] == "idle")
    shown = owld.ctl("status").stdout
    assert "worktodo.add" in shown
    assert "Results   go to the work folder, with 0 jobs waiting" in shown
    assert "user" not in shown


def test_lines_are_run_and_removed_and_the_rest_of_the_file_stays(owld, folder):
    folder.chmod(0o770)
    work = f"[Worker #1]\r\nPRP={ID},1,2,1277,-1\r\n# mine\r\nTest=15\r\nCert={ID},1,2,{P},-1,100"
    put(folder, "worktodo.txt", work)
    put(folder, "worktodo.add", "B1=20,B2=30;Test=1283".encode("utf-16"))
    put(folder, f"M{P}.cert", (3).to_bytes((P + 7) // 8, "little"))
    owld.owld("--until-done")

    assert (folder / "worktodo.txt").read_bytes() == b"[Worker #1]\r\n# mine\r\nTest=15\r\n"
    results = {result["worktype"]: result for result in results_in(folder)}
    assert sorted(results) == ["Cert", "LL", "P-1", "PRP-3"] and len(results_in(folder)) == 4
    assert results["Cert"]["sha3-hash"].lower().startswith("bca149da97471465d60032d7adfa3dac")
    prp = results["PRP-3"]
    assert (verdict(prp), prp["aid"], prp["program"]["name"]) == (expected("PRP", 1277), ID, "owld")
    proof = folder / "proof/1277-3.proof"
    assert hashlib.md5(proof.read_bytes()).hexdigest() == prp["proof"]["md5"]

    files = [path for path in folder.rglob("*") if path.is_file()]
    assert {path.name for path in files} == {"worktodo.txt", "results.json.txt", proof.name}
    assert {path.stat().st_mode & 0o777 for path in files} == {0o660}
    assert not list(owld.state.glob("*/*/proof"))


def test_the_queue_follows_the_file(owld, folder):
    replace_work(folder, "Test=127\nTest=131\nTest=137\nTest=15\n")
    owld.start().request("pause")
    wait_for(lambda: len(lines(owld)) == 3)
    assert "15 is not prime" in owld.notices()["work-lines"]
    first = owld.queue()[0]["job"]

    replace_work(folder, f"Test={ID},127\nTest=137\n")
    wait_for(lambda: lines(owld) == ["Test=127", "Test=137"])
    assert (owld.queue()[0]["job"], owld.queue()[0]["assigned"]) == (first, True)
    assert "work-lines" not in owld.notices()

    owld.ctl("remove", "M137")
    wait_for(lambda: (folder / "worktodo.txt").read_text() == f"Test={ID},127\n")
    owld.request("resume")
    assert [result["aid"] for result in wait_for(lambda: results_in(folder))] == [ID]


def test_a_started_job_whose_line_goes_is_held_until_it_is_back(owld, folder):
    replace_work(folder, "Test=9973\n")
    owld.fault("gpu 0", "slow")
    job = owld.start().wait_running()["job"]
    (folder / "worktodo.txt").unlink()
    wait_for(lambda: [each["state"] for each in owld.queue()] == ["held"])
    replace_work(folder, "Test=9973\n")
    assert owld.wait_running()["job"] == job
    owld.fault("gpu 0", None)
    assert [verdict(each) for each in wait_for(lambda: results_in(folder))] == [
        expected("LL", 9973)
    ]


def test_a_factor_takes_its_test_out_of_the_file(owld, folder):
    put(folder, "worktodo.txt", f"B1=500,B2=30000;Pfactor={ID},2239\nPRP={ID},2239\n")
    owld.owld("--until-done")
    assert [result["status"] for result in results_in(folder)] == ["F"]
    assert (folder / "worktodo.txt").read_text() == ""


@pytest.mark.parametrize("name", ["worktodo.txt", "results.json.txt"])
def test_another_programs_lock_is_waited_for(owld, folder, name):
    replace_work(folder, "Test=127\n")
    owld.start().request("pause")
    wait_for(owld.queue)
    put(folder, f"{name}.lck", "")
    before = (folder / "worktodo.txt").read_text()
    owld.request("resume")
    assert f"{name}.lck" in wait_for(lambda: owld.notices().get("work-folder"))
    if name == "worktodo.txt":
        assert (folder / name).read_text() == before
    else:
        assert results_in(folder) == []

    (folder / f"{name}.lck").unlink()
    wait_for(owld.is_delivered)
    assert (len(results_in(folder)), (folder / "worktodo.txt").read_text()) == (1, "")


def test_a_folder_that_goes_away_costs_nothing(owld, tmp_path):
    folder = tmp_path / "work"
    put(folder, "worktodo.txt", "Test=127\n")
    owld.configure(work_folder=folder)
    owld.start().request("pause")
    wait_for(owld.queue)
    folder.rename(tmp_path / "away")
    owld.request("resume")
    owld.drain()
    assert "No such file" in wait_for(lambda: owld.notices().get("work-folder"))
    owld.stop()
    owld.owld("--until-done", check=1)

    (tmp_path / "away").rename(folder)
    owld.owld("--until-done")
    assert (len(results_in(folder)), (folder / "worktodo.txt").read_text()) == (1, "")


def test_leaving_keeps_the_lines_that_were_not_run(owld, folder):
    replace_work(folder, f"Test={ID},127\n")
    owld.start().request("pause")
    wait_for(owld.queue)
    owld.request("leave")
    wait_for(owld.is_delivered)
    assert (folder / "worktodo.txt").read_text() == f"Test={ID},127\n"
    owld.request("resume")
    assert [result["aid"] for result in wait_for(lambda: results_in(folder))] == [ID]


def test_kills_neither_lose_nor_repeat_a_result(owld, folder):
    random.seed(2)
    exponents = primes(1009, 60)
    put(folder, "worktodo.txt", "".join(f"Test={p}\n" for p in exponents))
    owld.fault("disk", "slow")
    for _ in range(5):
        owld.start()
        time.sleep(random.uniform(1, 2.5))
        owld.kill()
    owld.owld("--until-done")
    assert sorted(result["exponent"] for result in results_in(folder)) == exponents
    assert (folder / "worktodo.txt").read_text() == ""


def test_a_user_and_a_work_folder_exclude_each_other(owld, server, tmp_path):
    owld.join(server, work_folder=tmp_path)
    assert "work_folder" in owld.owld(check=2).stderr


def test_headings_pin_their_lines_until_a_line_or_its_job_is_moved(owld, folder):
    def pins():
        return [job["pinned_gpu"] for job in owld.queue()]

    owld.use_devices(2)
    owld.start().request("pause")
    replace_work(folder, "Test=101\n[Worker #2]\nTest=103\nTest=109\n[Worker #9]\nTest=113\n")
    wait_for(lambda: pins() == [None, 1, 1, None])
    owld.ctl("move", 3, "--gpu", 0)
    owld.stop()
    replace_work(folder, "Test=103\n[Worker #2]\nTest=101\nTest=109\nTest=113\n")
    put(folder, "worktodo.add", "Test=131\n[Worker #1]\nTest=137\n")
    owld.start()
    wait_for(lambda: pins() == [1, None, 0, 1, 1, 0])


def test_a_budget_leaves_the_lines_that_were_not_run(owld, folder):
    rest = f"Test={ID},1283\nTest=1289\n"
    replace_work(folder, "Test=1277\n" + rest)
    owld.owld("--set", "job_budget=1")
    assert [result["exponent"] for result in results_in(folder)] == [1277]
    assert (folder / "worktodo.txt").read_text() == rest
