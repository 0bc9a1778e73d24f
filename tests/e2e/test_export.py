"""owlctl export hands a job to another node, which goes on from where it stopped."""

import json
import shutil

import pytest
from foreign import ID, P, assign, paused, prp_checkpoint, put, put_residues, tf_checkpoint
from harness import expected, primes, verdict, wait_for


def ask(owld, *args, check=0):
    return json.loads(owld.ctl("--json", *args, check=check).stdout)


def run_until(owld, line, fraction):
    """Slows the card down, and returns the job once it has got so far."""
    owld.fault("gpu 0", "slow")
    (job,) = owld.start().add(line)
    wait_for(lambda: owld.wait_running()["fraction"] > fraction)
    return job


def take_half_done(owld, folder):
    put(folder, "worktodo.txt", f"PRP={ID},1,2,{P},-1")
    put(folder, f"{P}/{P}-000002000.prp", prp_checkpoint(2000, errors=3))
    put_residues(folder, 338, 675, 1013, 1350, 1688)
    owld.ctl("import", folder)


def test_a_running_test_goes_on_elsewhere_with_its_assignment_and_proof(
    owld, other, server, tmp_path
):
    assignment = assign(server, ID, 150, 9967)
    owld.join(server, preference="none", proof_power=8)
    job = run_until(owld, f"B1=20,B2=30;PRP={ID},1,2,9967,-1,60,1", 0.01)
    wait_for(lambda: server.ledger.results and owld.wait_running()["iteration"] > 1000)
    (told,) = ask(owld, "export", job, tmp_path / "out")["jobs"]
    assert told["folder"] == str(tmp_path / f"out/M9967-job{job}")
    wait_for(owld.is_delivered)
    owld.request("sync")
    assert (owld.queue(), assignment.state) == ([], "open")

    paused(other.join(server, preference="none"))
    assert len(ask(other, "import", tmp_path / "out")["jobs"]) == 1
    assert ask(other, "import", tmp_path / "out")["jobs"] == []
    other.request("resume")
    wait_for(lambda: [upload.verdict for upload in server.proofs.uploads] == ["valid"])
    assert "PRP M9967: resumed" in other.log()
    (result,) = other.results()
    assert (verdict(result), result["proof"]["power"]) == (expected("PRP", 9967), 8)
    assert [each.query["d"] for each in server.seen("ar")] == ["0", "1"]
    assert ask(other, "import", tmp_path / "out")["jobs"] == []


@pytest.mark.parametrize("at_once", [1, 2])
def test_an_export_of_several_jobs_starts_none(owld, tmp_path, at_once):
    owld.configure(tests_at_once=at_once)
    owld.fault("gpu 0", "slow")
    jobs = owld.start().add(*primes(19001, 6))
    wait_for(lambda: sum(bool(job["fraction"]) for job in owld.queue()) == at_once)
    assert [told["job"] for told in ask(owld, "export", "1-6", tmp_path)["jobs"]] == jobs
    assert owld.log().count(": started") == at_once


def test_a_job_takes_along_its_progress_and_what_it_has_cost(owld, other, tmp_path):
    facts = {"fraction": 0.25, "seconds": 7200, "joules": 2.5e6, "errors": 3}
    paused(owld).stop()
    owld.place_job("running", 1, "Test=N/A,9967", **facts)
    owld.start().ctl("export", 1, tmp_path)
    paused(other).ctl("import", tmp_path)
    other.stop()
    (job,) = other.start().request("show", job=1)["jobs"]
    assert {key: job[key] for key in facts} == facts


def test_a_job_that_is_begun_and_does_not_say_how_far_is_not_lightly_removed(owld, other, tmp_path):
    paused(owld).stop()
    (owld.place_job("running", 1, "Test=N/A,332192831") / "checkpoint").write_text("never opened")
    owld.start().ctl("export", 1, tmp_path)
    paused(other).ctl("import", tmp_path)
    assert other.queue()[0]["fraction"] is None
    assert "would discard up to" in other.ctl("remove", 1, check=2).stderr


@pytest.mark.parametrize("line", ["Test=N/A,9967", "Pminus1=N/A,1,2,9967,-1,9000,9000"])
def test_other_kinds_go_on_from_where_they_were(owld, other, tmp_path, line):
    owld.ctl("export", run_until(owld, line, 0.3), tmp_path)
    other.fault("gpu 0", "slow")
    other.start().ctl("import", tmp_path)
    assert other.wait_running()["fraction"] > 0.3
    other.fault("gpu 0", None)
    assert [result["error-code"] for result in other.drain()] == ["00000000"]


def test_trial_factoring_does_not_repeat_its_classes(owld, other, tmp_path):
    """The checkpoint claims the class of the factor 2383, so only a fresh start would find it."""
    put(tmp_path, "mfaktc/M397.ckp", tf_checkpoint("M397 11 12 4620 0.24: 2000 0 0 116"))
    paused(owld).ctl("import", tmp_path / "mfaktc")
    owld.ctl("export", "M397", tmp_path / "out")
    other.start().ctl("import", tmp_path / "out")
    assert [result["status"] for result in other.drain()] == ["NF"]


def test_the_jobs_of_one_assignment_go_together(owld, other, tmp_path):
    lines = [f"Pfactor={ID},1,2,1277,-1,60,2", f"PRP={ID},1,2,1277,-1,60,0", "Test=1277"]
    jobs = paused(owld).add(*lines)
    assert [each["job"] for each in ask(owld, "export", jobs[1], tmp_path)["jobs"]] == jobs[:2]
    assert [job["line"] for job in owld.queue()] == ["Test=1277"]
    paused(other).ctl("import", tmp_path)
    assert [job["assigned"] for job in other.queue()] == [True, True]


@pytest.mark.parametrize("damage", ["cut", "missing"])
def test_a_copy_that_is_not_whole_is_not_taken(owld, other, tmp_path, damage):
    owld.configure(proof_power=3)
    other.configure(proof_power=3)
    take_half_done(paused(owld), tmp_path / "prpll")
    owld.ctl("export", f"M{P}", tmp_path / "out")
    shutil.copytree(tmp_path / "out", tmp_path / "copy")
    residue = min(tmp_path.glob("copy/*/residues/*"))
    if damage == "cut":
        residue.write_bytes(residue.read_bytes()[:-1])
    else:
        residue.unlink()

    (problem,) = ask(other.start(), "import", tmp_path / "copy", check=2)["problems"]
    assert residue.name in problem and damage in problem
    assert other.queue() == []
    other.ctl("import", tmp_path / "out")
    (result,) = other.drain()
    assert (result["aid"], result["errors"]["gerbicz"], result["proof"]["power"]) == (ID, 3, 3)


def test_a_job_stays_if_its_copy_cannot_be_written(owld, tmp_path):
    (job,) = paused(owld).add(127)
    put(tmp_path, f"M127-job{job}/theirs", "text")
    assert "there already" in owld.ctl("export", job, tmp_path, check=2).stderr
    assert (tmp_path / f"M127-job{job}/theirs").exists()
    owld.request("resume")
    assert len(owld.drain()) == 1


def test_an_export_that_is_cut_off_leaves_the_job_held(owld, tmp_path):
    (job,) = paused(owld).add(127)
    owld.request("export", step="hold", job=job)
    for path in ("job", "../../primenet", "/etc/passwd"):
        owld.request("export", ok=False, step="read", job=job, path=path, offset=0)
    owld.kill()
    assert [each["state"] for each in owld.start().queue()] == ["held"]
    owld.ctl("export", job, tmp_path)
    assert owld.queue() == []


def test_a_job_with_a_factor_stays_to_report_it(owld, tmp_path):
    put(tmp_path, "M397.ckp", tf_checkpoint("M397 11 12 4620 0.24: 2000 1 2383 116"))
    paused(owld).ctl("import", tmp_path)
    assert "has a factor" in owld.ctl("export", "M397", tmp_path / "out", check=2).stderr
    assert [job["state"] for job in owld.queue()] == ["queued"]


def test_local_work_stays_local(owld, other, tmp_path):
    paused(owld).ctl("add", "--local", "Test=11")
    owld.ctl("export", "M11", tmp_path)
    paused(other).ctl("import", tmp_path)
    assert [job["local"] for job in other.queue()] == [True]
