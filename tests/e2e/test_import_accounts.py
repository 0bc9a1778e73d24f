"""owlctl import accounts for every file, and exits with 0 only if the folder is safe to delete."""

import json
import os

import pytest
from foreign import (
    ID,
    P,
    assign,
    foreign_result,
    lines_of,
    ll_checkpoint,
    paused,
    prp_checkpoint,
    put,
    put_residues,
    tf_checkpoint,
)
from harness import expected, verdict, wait_for

OTHER_ID = ID[::-1]
FACTOR = "4183719099359"  # of M2239
PROOF_POINTS = (338, 675, 1013, 1350, 1688, 2025, 2363)
PROOF_MD5 = "7f1db5a62bf6a38c0fcbcb5cc1a9b432"  # of P, at power 3


def take(owld, folder, *options, check=0):
    return json.loads(owld.ctl("--json", "import", *options, folder, check=check).stdout)


def places(reply):
    return sorted(problem.split(": ")[0] for problem in reply["problems"])


def queued(owld):
    return [job["line"] for job in owld.queue()]


def level(lo, hi, **fields):
    fields = {"status": "NF", "bitlo": lo, "bithi": hi, "rangecomplete": True} | fields
    return foreign_result(2239, "TF", **fields)


def pm1(**fields):
    return foreign_result(2239, "PM1", **{"status": "NF", "b1": 500, "b2": 30000} | fields)


# Files


def test_files_without_work_leave_the_folder_safe_to_delete(owld, tmp_path):
    harmless = ["gpuowl-0.log", "tune.txt", "kernel-cache/a/b", "mfaktc.ini", "results.txt.lck"]
    for name in [*harmless, "autoprimenet.py", "README.txt", "uploaded/127-3.proof"]:
        put(tmp_path, name, "text")
    put(tmp_path, "prpll-1.0", b"\x7fELF")
    put(tmp_path, "config.txt", "-user tawny -device 0\n")
    put(tmp_path, "worktodo.txt", "Test=127")
    for name in ("results.txt", "unknown", f"{P}/{P}-000000200.prp", "proof/127-3.proof"):
        put(tmp_path, name, "")
    (tmp_path / "again").symlink_to(tmp_path)
    (tmp_path / "proof" / "proof").symlink_to(tmp_path / "proof")

    fates = {file["path"]: file["fate"] for file in take(paused(owld), tmp_path)["files"]}
    assert fates.pop("worktodo.txt") == "taken"
    assert set(fates.values()) == {"no-work"}
    assert "safe to delete" in owld.ctl("import", tmp_path).stderr


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("p140173927", "save files of Prime95"),
        ("pB234567.bu2", "save files of Prime95"),
        ("run/q140173927", "Mlucas"),
        ("140173927/140173927-1000000-20000.p1", "saved P-1"),
        ("140173927/140173927.p2.owl", "saved P-1"),
        ("prime.spl", "yet to tell PrimeNet"),
        ("worktodo.txt.bak", "may hold work lines"),
        ("results.log", "may hold work lines"),
        ("a/b/m_140173927.ckpt", "does not know"),
        ("140173927/140173927-000001000.prp", "no known version"),
        (f"{P}/proof/338", "no checkpoint"),
    ],
)
def test_a_file_that_may_hold_work_is_named(owld, tmp_path, name, reason):
    put(tmp_path, "worktodo.txt", f"[Worker #1]\r\nPRP={ID},1,2,140173927,-1,77,0\r\n")
    put(tmp_path, name, "some state")
    (problem,) = take(paused(owld), tmp_path, check=2)["problems"]
    assert problem.startswith(f"{name}: ") and reason in problem
    assert len(owld.queue()) == 1


def test_what_cannot_be_read_is_named_and_costs_nothing_else(owld, tmp_path):
    folder, outside = tmp_path / "folder", tmp_path / "outside"
    put(outside, "worktodo.txt", "Test=131")
    put(outside, "list", "Test=127")
    folder.mkdir()
    (folder / "worktodo-0.txt").symlink_to(outside / "list")
    (folder / "worktodo-1.txt").symlink_to("absent")
    (folder / "worktodo-2.txt").symlink_to("worktodo-2.txt")
    (folder / "pool").symlink_to(outside)
    os.mkfifo(folder / "results.txt")
    with (folder / "worktodo-3.txt").open("w") as huge:
        huge.truncate(65 << 20)
    put(folder, os.fsdecode(b"caf\xe9"), "?")

    reply = take(paused(owld), folder / ".", check=None)
    assert places(reply) == [
        "caf?",
        "pool",
        "results.txt",
        *(f"worktodo-{i}.txt" for i in (1, 2, 3)),
    ]
    assert queued(owld) == ["Test=127"]


def test_subfolders_and_files_that_the_settings_name_are_taken(owld, tmp_path):
    put(tmp_path, "gpu0/mfaktc.ini", "# WorkFile=other\n WorkFile = list\nJSONResultsFile=a.log\n")
    put(tmp_path, "gpu0/list", "Factor=2239,40,42")
    put(tmp_path, "gpu0/a.log", lines_of(level(40, 41)))
    put(tmp_path, "gpu1/config.txt", "-device 1 -ll 127")
    take(paused(owld), tmp_path)
    assert queued(owld) == ["Factor=2239,41,42", "Test=N/A,127"]
    assert owld.results() == [level(40, 41)]


def test_what_autoprimenet_has_archived_or_logged_is_no_work(owld, tmp_path):
    put(tmp_path, "prime.ini", "[PrimeNet]\nProofArchiveDir = C:\\gimps\\done\\\nlogfile = diary\n")
    for name in ("done/127-3.proof", "diary", "undone/131-3.proof"):
        put(tmp_path, name, "text")
    assert places(take(paused(owld), tmp_path, check=2)) == ["undone/131-3.proof"]


def test_nothing_is_taken_while_owld_is_leaving(owld, tmp_path):
    put(tmp_path, "worktodo.txt", f"Test={ID},127")
    owld.start().request("leave")
    assert "owld is leaving" in owld.ctl("import", tmp_path, check=2).stderr


# Text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-8"])
def test_text_with_a_byte_order_mark_is_read(owld, tmp_path, encoding):
    result = level(40, 41, computer="Büro")
    put(tmp_path, "a/worktodo.txt", "\ufeffTest=127 # café\r\n\r\nTest=131".encode(encoding))
    text = "\ufeff" + json.dumps(result, ensure_ascii=False)
    put(tmp_path, "a/results.txt", text.encode(encoding))
    put(tmp_path, "more", "\ufeffTest=137\r\n".encode(encoding))
    take(paused(owld), tmp_path / "a")
    owld.ctl("add", "--file", tmp_path / "more")
    assert queued(owld) == ["Test=127", "Test=131", "Test=137"]
    assert owld.results() == [result]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_other_wide_text_gets_one_message(owld, tmp_path, encoding):
    put(tmp_path, "worktodo.txt", "Test=127\r\nTest=131\r\n\r\nTest=137\r\n".encode(encoding))
    (problem,) = take(paused(owld), tmp_path, check=2)["problems"]
    assert "UTF-16" in problem
    errors = owld.ctl("add", "--file", tmp_path / "worktodo.txt", check=2).stderr
    assert len(errors.splitlines()) == 1 and "UTF-16" in errors
    assert queued(owld) == []


def test_results_in_another_encoding_get_one_message(owld, tmp_path):
    results = [level(lo, lo + 1, computer="Büro") for lo in (40, 41)]
    text = "".join(json.dumps(result, ensure_ascii=False) + "\n" for result in results)
    put(tmp_path, "results.json.txt", text.encode("cp1252"))
    (problem,) = take(paused(owld), tmp_path, check=2)["problems"]
    assert "Windows-1252" in problem and "2 lines" in problem
    put(tmp_path, "results.json.txt", text)
    take(owld, tmp_path)
    assert owld.results() == results


def test_results_wait_for_a_list_of_those_sent_that_can_be_read(owld, tmp_path):
    put(tmp_path, "results.txt", lines_of(level(40, 41)))
    put(tmp_path, "results_sent.txt", lines_of(level(40, 41)).encode("utf-16-le"))
    assert places(take(paused(owld), tmp_path, check=2)) == ["results.txt", "results_sent.txt:1"]
    assert owld.results() == []


def test_results_that_ran_together_or_follow_a_crash_are_all_read(owld, tmp_path):
    first, second, third = (json.dumps(level(lo, lo + 1)) for lo in (40, 41, 42))
    put(tmp_path, "results.txt", f"{first}{second}\r\0\0\0\0{third}")
    take(paused(owld), tmp_path)
    assert [result["bitlo"] for result in owld.results()] == [40, 41, 42]


def test_prose_is_named_unless_a_result_line_repeats_it(owld, tmp_path):
    put(tmp_path, "results.json.txt", lines_of(*(level(lo, lo + 1) for lo in range(30, 40))))
    put(tmp_path, "worktodo.txt", "Test=2239")
    prose = "[Sat Jan  2 12:00:00 2027]\nno factor for M2239 from 2^30 to 2^31 [mfaktc 0.23]\n"
    put(tmp_path, "results.txt", prose)
    take(paused(owld), tmp_path)
    owld.ctl("remove", "M2239")

    prose += f"UID: M3/M5, M2239 has a factor: {FACTOR} [TF:41:42*:mfaktc 0.21]\n"
    prose += "no factor for M2239 from 2^40 to 2^41\nM( 4423 )P, offset = 0\n"
    put(tmp_path, "results.txt", prose)
    factor, prime, level_done = take(owld, tmp_path, check=2)["problems"]
    assert factor.startswith(f"results.txt:3: M2239 has the factor {FACTOR}")
    assert prime.startswith("results.txt:5: M4423 is called PRIME")
    assert level_done.startswith("results.txt:4: ")
    assert queued(owld) == []


def test_prime95s_results_are_not_sent_again(owld, tmp_path):
    put(tmp_path, "prime.txt", "UsePrimenet=1\n")
    put(tmp_path, "results.json.txt", lines_of(level(40, 41)))
    take(paused(owld), tmp_path)
    assert owld.results() == []


def test_a_prime_that_may_have_been_kept_secret_is_named(owld, tmp_path):
    results = [foreign_result(p, "PRP-3", status="P") for p in (4423, 332192831)]
    for name in ("results.txt", "results_sent.txt"):
        put(tmp_path, name, lines_of(*results))
    (problem,) = take(paused(owld), tmp_path, check=2)["problems"]
    assert "M332192831 is called PRIME" in problem


# Work that is done


def test_lines_that_other_programs_take_are_queued(owld, tmp_path):
    forms = {
        "Pminus1=1,2,521,-1,500,30000,10000": "Pminus1=1,2,521,-1,500,30000,0,10000",
        "Pminus1=N/A,1,2,523,-1,1000,1,71": "Pminus1=N/A,1,2,523,-1,1000,1000,71",
        "PRP=,1,2,541,-1,77,0": "PRP=N/A,1,2,541,-1,77,0",
        "PRP=N/A,1,2,547,-1,77": "PRP=N/A,1,2,547,-1,77,0",
        "Pfactor=N/A,1,2,557,-1,74": "Pfactor=N/A,1,2,557,-1,74,0",
        "PRP=N/A,563,77,0": "PRP=N/A,1,2,563,-1,77,0",
        "DoubleCheck=N/A,1,2,569,-1": "DoubleCheck=N/A,569",
        "AdvancedTest=571": "Test=571",
        "Factor=2024-01-batch,577,29,30": "Factor=N/A,577,29,30",
    }
    put(tmp_path, "worktodo.txt", "\n".join(forms))
    take(paused(owld), tmp_path)
    assert queued(owld) == list(forms.values())


def test_only_the_levels_with_a_result_are_passed_over(owld, tmp_path):
    put(tmp_path, "worktodo.txt", "Factor=N/A,2239,30,38")
    put(tmp_path, "results_sent.txt", lines_of(level(37, 38), level(32, 33)))
    take(paused(owld), tmp_path)
    assert queued(owld) == ["Factor=N/A,2239,30,32", "Factor=N/A,2239,33,37"]
    assert take(owld, tmp_path)["jobs"] == []


def test_a_reported_p_minus_1_is_not_repeated_but_higher_bounds_are_run(owld, tmp_path):
    lines = [f"PRP={ID},1,2,2239,-1,10,2", "Pminus1=1,2,2239,-1,400,9000"]
    put(tmp_path, "worktodo.txt", "\n".join([*lines, "Pminus1=1,2,2239,-1,600,9000"]))
    for name in ("results.txt", "results_sent.txt"):
        put(tmp_path, name, lines_of(pm1(aid=ID)))
    take(paused(owld), tmp_path)
    assert queued(owld) == ["PRP=1,2,2239,-1,10,0", "Pminus1=1,2,2239,-1,600,9000"]


def test_a_result_does_not_stand_for_a_double_check_or_a_cofactor(owld, tmp_path):
    put(tmp_path, "worktodo.txt", f'PRP={P}\nPRPDC={P}\nPRP=1,2,{P},-1,"5399"')
    put(tmp_path, "results_sent.txt", lines_of(foreign_result(P, "PRP-3", status="C")))
    assert len(take(owld.start(), tmp_path)["jobs"]) == len(owld.drain()) == 2
    assert take(owld, tmp_path)["jobs"] == []


def test_a_local_result_does_not_stand_for_work_that_is_to_be_sent(owld, tmp_path):
    owld.start().ctl("add", "--local", "Test=11")
    owld.drain()
    put(tmp_path, "worktodo.txt", f"Test={ID},11")
    assert len(take(owld, tmp_path)["jobs"]) == 1


def test_a_result_with_quoted_numbers_reaches_the_server(owld, server, tmp_path):
    """As gpuowl 6 wrote them."""
    assignment = assign(server, ID, 150, P)
    fields = {"status": "C", "res64": "52500f9a3dd786fc", "residue-type": "1", "aid": ID}
    fields |= {"fft-length": "4096", "errors": {"gerbicz": "0"}}
    put(tmp_path, "results.txt", lines_of(foreign_result(str(P), "PRP-3", **fields)))
    take(owld.join(server, preference="none").start(), tmp_path)
    wait_for(owld.is_delivered)
    assert assignment.state == "reported"


def test_an_imported_factor_ends_the_test_and_closes_its_assignment(owld, server, tmp_path):
    put(tmp_path, "results.txt", lines_of(pm1(status="F", factors=[FACTOR], aid=ID)))
    lines = [f"PRP={ID},1,2,2239,-1,20,0", f"Factor={OTHER_ID},2239,20,21"]
    put(tmp_path, "worktodo.txt", "\n".join([*lines, f'PRP=N/A,1,2,2239,-1,"{FACTOR}"']))
    take(paused(owld.join(server, preference="none")), tmp_path)
    assert queued(owld) == [f'PRP=N/A,1,2,2239,-1,"{FACTOR}"']
    wait_for(lambda: server.seen("ar") and server.seen("au"))
    assert (server.seen("ar")[0].query["k"], server.seen("ar")[0].query["d"]) == (ID, "1")
    assert [each.query["k"] for each in server.seen("au")] == [OTHER_ID]


@pytest.mark.parametrize("name", ["results.txt", "results_sent.txt"])
def test_a_factor_ends_a_job_from_an_earlier_import(owld, tmp_path, name):
    put(tmp_path, "a/worktodo.txt", "PRP=N/A,2239")
    put(tmp_path, f"b/{name}", lines_of(pm1(status="F", factors=[FACTOR])))
    take(paused(owld), tmp_path / "a")
    take(owld, tmp_path / "b")
    wait_for(lambda: queued(owld) == [])
    assert take(owld, tmp_path)["jobs"] == []


def test_no_job_starts_before_the_rest_of_its_number_is_queued(owld, tmp_path):
    others = [f"Factor=N/A,{P},{lo},{lo + 1}" for lo in range(14, 18)]
    lines = [f"B1=500,B2=30000;PFactor={ID},1,2,2239,-1,20,2", *others, f"PRP={ID},2239"]
    put(tmp_path, "worktodo.txt", "\n".join(lines))
    take(owld.start(), tmp_path)
    assert [each["worktype"] for each in owld.drain() if each["exponent"] == 2239] == ["P-1"]


def test_an_assignment_of_two_lines_is_closed_by_the_second(owld, server, tmp_path):
    others = [f"Factor=N/A,{P},{lo},{lo + 1}" for lo in range(1, 12)]
    lines = [f"B1=20,B2=30;PFactor={ID},1,2,1277,-1,60,2", *others, f"PRP={ID},1,2,1277,-1,60,0"]
    put(tmp_path, "worktodo.txt", "\n".join(lines))
    assign(server, ID, 150, 1277)
    take(owld.join(server, preference="none", proof_power=0).start(), tmp_path)
    wait_for(owld.is_delivered)
    reports = [each.query for each in server.seen("ar") if each.query["n"] == "1277"]
    assert [(report["k"], report["d"]) for report in reports] == [(ID, "0"), (ID, "1")]


# Checkpoints


def test_a_factor_in_a_checkpoint_ends_the_test_and_outlasts_its_job(owld, tmp_path):
    put(tmp_path, "worktodo.txt", "Factor=N/A,397,11,12\nPRP=N/A,397")
    put(tmp_path, "M397.ckp", tf_checkpoint("M397 11 12 4620 0.24: 2000 1 2383 116"))
    paused(owld).add("Test=397")
    take(owld, tmp_path)
    wait_for(lambda: queued(owld) == ["Factor=N/A,397,11,12"])
    assert take(owld, tmp_path)["jobs"] == []
    owld.ctl("remove", "M397")
    (result,) = wait_for(owld.results)
    assert (result["factors"], result["rangecomplete"]) == (["2383"], False)


def test_a_checkpoint_without_a_line_is_taken_once(owld, tmp_path):
    put(tmp_path, "worktodo-0.txt", "")
    put(tmp_path, f"{P}/{P}-000002000.prp", prp_checkpoint(2000, errors=1))
    put(tmp_path, f"{P}/{P}-000001000.prp", prp_checkpoint(1000))
    put(tmp_path, f"{P}/{P}-000000400.prp", prp_checkpoint(400))
    put_residues(tmp_path, *PROOF_POINTS)
    put(tmp_path, f"old/ll-{P}/{P}-000001000.ll", ll_checkpoint(1000, "recent"))
    put(tmp_path, "M397.ckp", tf_checkpoint("M397 11 12 4620 0.24: 2000 1 2383 116"))
    owld.configure(proof_power=3)
    assert [job["detail"] for job in take(paused(owld), tmp_path)["jobs"]] == [
        "after class 2000 of 4620",
        "from iteration 2000, with 5 proof residues",
        "from iteration 1000",
    ]
    assert take(owld, tmp_path)["jobs"] == []

    owld.request("resume")
    results = {result["worktype"]: result for result in owld.drain()}
    assert results["TF"]["factors"] == ["2383"]
    assert (results["PRP-3"]["proof"]["md5"], results["PRP-3"]["errors"]["gerbicz"]) == (
        PROOF_MD5,
        1,
    )
    assert verdict(results["LL"]) == expected("LL", P)
    assert take(owld, tmp_path)["jobs"] == []


@pytest.mark.parametrize("order", [("line", "state"), ("state", "line")])
def test_a_line_and_its_checkpoint_meet_in_either_order(owld, tmp_path, order):
    put(tmp_path, "line/worktodo.txt", f"PRP={ID},1,2,{P},-1")
    put(tmp_path, f"state/{P}/{P}-000002000.prp", prp_checkpoint(2000, errors=3))
    paused(owld)
    for name in order * 2:
        take(owld, tmp_path / name)
    owld.request("resume")
    (result,) = owld.drain()
    assert (result["aid"], result["errors"]["gerbicz"]) == (ID, 3)
    assert verdict(result) == expected("PRP", P)


def test_residues_that_are_linked_in_later_reach_the_proof(owld, tmp_path):
    put(tmp_path, f"work/{P}/{P}-000002400.prp", prp_checkpoint(2400))
    put_residues(tmp_path / "tmp", *PROOF_POINTS)
    owld.configure(proof_power=3)
    take(paused(owld), tmp_path / "work")
    (tmp_path / f"work/{P}/proof").symlink_to(tmp_path / f"tmp/{P}/proof")
    take(owld, tmp_path / "work")
    owld.request("resume")
    assert [result["proof"]["md5"] for result in owld.drain()] == [PROOF_MD5]


def test_old_checkpoints_are_dropped_unless_they_hold_a_discovery(owld, tmp_path):
    put(tmp_path, f"{P}/{P}-000002000.prp", prp_checkpoint(2000))
    put_residues(tmp_path, 338)
    put(tmp_path, "M397.ckp", tf_checkpoint("M397 11 12 4620 0.24: 2000 1 2383 116"))
    other_factor = foreign_result(397, "PM1", status="F", b1=9, factors=["6353"])
    put(tmp_path, "sent.txt", lines_of(foreign_result(P, "PRP-3", status="C"), other_factor))
    assert [job["work"] for job in take(paused(owld), tmp_path)["jobs"]] == ["TF M397 11-12"]

    put(tmp_path, "sent.txt", lines_of(foreign_result(P, "PRP-3", status="P")))
    (problem,) = take(owld, tmp_path, check=2)["problems"]
    assert "of a prime" in problem


# The computer's identity

PRIME_INI = f"""[PrimeNet]
username = tawny
ComputerGUID = {OTHER_ID.lower()}
DaysOfWork = 4
[Email]
username = postmaster
"""


def test_an_identity_is_named_until_it_is_kept(owld, server, tmp_path):
    put(tmp_path, "prime.ini", PRIME_INI)
    owld.join(server, preference="none").start()
    told = owld.ctl("import", tmp_path, check=2).stderr
    assert "--identity keep" in told and "user = tawny" in told and "days_of_work = 4" in told
    assert OTHER_ID.lower() not in told

    take(owld, tmp_path, "--identity", "keep")
    wait_for(lambda: any(each.query["g"] == OTHER_ID.lower() for each in server.seen("uc")))
    take(owld, tmp_path)


def test_an_identity_may_be_dropped_and_a_bad_one_is_named(owld, tmp_path):
    put(tmp_path, "prime.ini", "ComputerGUID = none")
    assert places(take(paused(owld), tmp_path, "--identity", "keep", check=2)) == ["prime.ini"]
    take(owld, tmp_path, "--identity", "drop")
    take(owld, tmp_path)


# Proofs


@pytest.fixture
def pool(owld, tmp_path):
    """A test's result in one folder, and its proof in another."""
    owld.configure(proof_power=3)
    (result,) = owld.run(1277)
    (proof,) = owld.state.glob("run/*/*/proof")
    put(tmp_path, "gpu0/results-0.txt", lines_of(result))
    put(tmp_path, "pool/proof/1277-3.proof", proof.read_bytes())
    return result


@pytest.mark.parametrize(
    ("first", "second", "complaint"),
    [("gpu0", "pool", "proof of M1277 is missing"), ("pool", "gpu0", "no result names it")],
)
def test_a_proof_joins_its_result_in_either_order(
    owld, server, tmp_path, pool, first, second, complaint
):
    owld.join(server, preference="none").start()
    (problem,) = take(owld, tmp_path / first, check=2)["problems"]
    assert complaint in problem
    wait_for(owld.is_delivered)
    owld.stop()
    take(owld.start(), tmp_path / second)
    wait_for(lambda: [upload.verdict for upload in server.proofs.uploads] == ["valid"])

    assert take(owld, tmp_path / first)["jobs"] == take(owld, tmp_path)["jobs"] == []
    wait_for(owld.is_delivered)
    assert (owld.results(), len(server.seen("ar"))) == ([pool], 1)


def test_one_import_of_the_folder_above_joins_them(owld, tmp_path, pool):
    (job,) = take(paused(owld), tmp_path)["jobs"]
    assert job["detail"] == "1 result and a proof to send"
    assert owld.results() == [pool]
