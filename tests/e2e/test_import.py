"""owlctl import, on folders written here in each format of the other programs."""

import json
import zlib

import pytest
from foreign import (
    ID,
    M,
    P,
    contents,
    crc,
    foreign_result,
    lines_of,
    ll_checkpoint,
    old_sum,
    prp_checkpoint,
    put,
    put_residues,
    words,
)
from harness import PATIENCE, expected, shared, verdict, wait_for


@pytest.mark.parametrize(
    ("version", "name"),
    [(13, f"{P}-000002000.prp"), (12, f"{P}-000002000.prp"), (11, f"{P}.owl"), (10, f"{P}.owl")],
)
def test_a_prp_test_goes_on(owld, tmp_path, version, name):
    put(tmp_path, "worktodo.txt", f"\ufeffprp = {ID},1,2,{P},-1,60,0\r\n")
    put(tmp_path, f"{P}/{name}", prp_checkpoint(2000, version, errors=2))
    before = contents(tmp_path)
    assert "from iteration 2000" in owld.start().ctl("import", tmp_path).stdout

    (result,) = owld.drain()
    assert verdict(result) == expected("PRP", P)
    assert (result["aid"], result["shift-count"], result["errors"]["gerbicz"]) == (ID, 0, 2)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("writer", "name"),
    [
        ("recent", f"ll-{P}/{P}-000001000.ll"),
        ("earlier", f"ll-{P}/{P}-000001000.ll"),
        ("gpuowl 6", f"{P}/{P}.ll.owl"),
    ],
)
def test_an_ll_test_goes_on(owld, tmp_path, writer, name):
    put(tmp_path, "worktodo-0.txt", f"DoubleCheck={P}")
    put(tmp_path, name, ll_checkpoint(1000, writer))
    assert "from iteration 1000" in owld.start().ctl("import", tmp_path).stdout
    (result,) = owld.drain()
    assert (verdict(result), result["shift-count"]) == (expected("LL", P), 0)


def test_bad_checkpoints_give_way_to_a_good_one_and_the_proof_is_whole(owld, tmp_path):
    put(tmp_path, "worktodo-1.txt", f"PRP={P}\n")
    put(tmp_path, f"{P}/{P}-000000400.prp", prp_checkpoint(400))
    put(tmp_path, f"{P}/{P}-000001400.prp", prp_checkpoint(1400, errors=1))
    put(tmp_path, f"{P}/{P}-000001600.prp", prp_checkpoint(1600)[:-1])
    put(tmp_path, f"{P}/{P}-unverified.prp", prp_checkpoint(1800, spoil=1))
    for k in (338, 675, 1013, 1350, 1688):
        data = words(pow(3, 2**k, M))
        put(tmp_path, f"{P}/proof/{k}", crc(data) + data if k % 2 else data + crc(data))
    owld.configure(proof_power=3)

    assert "000001600.prp: its body has" in owld.start().ctl("import", tmp_path, check=2).stderr
    (result,) = owld.drain()
    assert verdict(result) == expected("PRP", P)
    assert (result["shift-count"], result["errors"]["gerbicz"]) == (0, 1)
    assert result["proof"]["md5"] == "7f1db5a62bf6a38c0fcbcb5cc1a9b432"


def test_imported_residues_count_as_room_for_their_own_proof(owld, tmp_path):
    put(tmp_path, "worktodo.txt", f"PRP={P}\n")
    put(tmp_path, f"{P}/{P}-000002400.prp", prp_checkpoint(2400))
    put_residues(tmp_path, 338, 675, 1013, 1350, 1688, 2025, 2363)
    owld.configure(proof_power=3, disk_keep_free=0)
    owld.fault("free", 196_608)  # power 3 needs 197,542 bytes, and these residues are 2,366
    owld.start().request("pause")
    owld.ctl("import", tmp_path)
    owld.stop()
    owld.start().request("resume")
    assert [result["proof"]["power"] for result in owld.drain()] == [3]
    assert owld.status()["disk"]["reserved"] == 0


@pytest.mark.parametrize(
    ("name", "line", "checksum", "from_start"),
    [
        ("M397_11-12_4620.ckp", "M397 11 12 4620 0.24: 2000 1 2383 116", zlib.crc32, False),
        ("M397.ckp", 'M397 11 12 4620 0.23.6: 2000 1 "2383" 116', old_sum, False),
        ("M397.ckp.bu", "397 11 12 420 mfakto 0.16: 200 1 2383 116", zlib.crc32, False),
        ("M397.ckp", "M397 11 12 4620 0.21: 2000 1", old_sum, True),
    ],
)
def test_trial_factoring_goes_on(owld, tmp_path, name, line, checksum, from_start):
    put(tmp_path, "worktodo.txt", "Factor=N/A,397,11,12")
    put(tmp_path, name, f"{line} {checksum(line.encode()):08X}\n")
    done = owld.start().ctl("import", tmp_path, check=2 if from_start else 0)
    assert ("after class" in done.stdout) != from_start
    assert [result["factors"] for result in owld.drain()] == [["2383"]]


def test_a_certification_keeps_its_start_value(owld, tmp_path):
    put(tmp_path, "worktodo.txt", f"Cert={ID},1,2,{P},-1,100\n")
    put(tmp_path, "certwork.txt", f"Cert={ID[::-1]},1,2,127,-1,10\n")
    put(tmp_path, f"M{P}.cert", (3).to_bytes((P + 7) // 8, "little"))
    owld.start().ctl("import", tmp_path)
    (result,) = wait_for(owld.results)
    assert result["sha3-hash"].lower().startswith("bca149da97471465d60032d7adfa3dac")
    wait_for(lambda: [(job["exponent"], job["state"]) for job in owld.queue()] == [(127, "held")])


def test_a_bad_line_costs_no_other_and_a_second_import_adds_nothing(owld, tmp_path):
    sent, unsent = (foreign_result(p, "LL", status="C", res64="1") for p in (11, 23))
    put(tmp_path, "WorkToDo.txt", "Test=23\nTest=15\nECM=1,2,128,1,50000\nTest=29\n")
    put(tmp_path, "worktodo.add", "Test=31")
    put(tmp_path, "results.txt", lines_of(sent, unsent) + '{"exponent":3')
    put(tmp_path, "results_sent.txt", lines_of(sent))

    reply = json.loads(owld.start().ctl("--json", "import", tmp_path, check=2).stdout)
    assert [job["work"] for job in reply["jobs"]] == ["LL M23", "LL M29", "LL M31"]
    places = sorted(problem.split(": ")[0] for problem in reply["problems"])
    assert places == ["WorkToDo.txt:2", "WorkToDo.txt:3", "results.txt:3"]
    results = owld.drain()
    assert results[0] == unsent and len(results) == 3

    assert owld.ctl("import", tmp_path, check=2).stdout == ""
    assert owld.drain() == results


def test_a_job_that_has_been_given_an_id_is_not_imported_again(owld, tmp_path):
    put(tmp_path, "worktodo.txt", "Test=127")
    owld.start().request("pause")
    owld.add(f"Test={ID},127")
    assert "in the queue already" in owld.ctl("import", tmp_path).stderr
    owld.request("resume")
    owld.drain()
    assert "has a result already" in owld.ctl("import", tmp_path).stderr
    assert len(owld.drain()) == 1


def test_a_test_that_still_wants_p_minus_1_goes_on(owld, tmp_path):
    put(tmp_path, "worktodo.txt", f'B1=2,B2=3;PRP=1,2,{P},-1,10,1,"5399,307687,1187561"')
    put(tmp_path, f"{P}/{P}-000002000.prp", prp_checkpoint(2000, errors=1))
    owld.start().ctl("import", tmp_path)
    pm1, prp = owld.drain()
    assert (pm1["worktype"], pm1["status"]) == ("P-1", "NF")
    assert (verdict(prp), prp["errors"]["gerbicz"]) == (expected("PRP", P), 1)


def test_results_and_proofs_reach_the_server(owld, server, tmp_path):
    """One proof's result was sent before the move, and one assignment has a level left to do."""
    owld.configure(proof_power=3)
    made = {p: owld.run(p)[0] for p in (1277, 1283)}
    for path, p in zip(sorted(owld.state.glob("run/*/*/proof")), made, strict=True):
        put(tmp_path, f"proof/{p}-3.proof", path.read_bytes())
    (level,) = owld.run("Factor=136279841,1,40")
    owld.join(server).start().request("pause")
    owld.request("sync")
    server.ledger.proofs_due["tawny", 1283, made[1283]["proof"]["md5"]] = made[1283]
    put(tmp_path, "worktodo.txt", f"Factor={ID},136279841,40,41")
    put(tmp_path, "results-0.txt", lines_of(*made.values(), level | {"aid": ID}))
    put(tmp_path, "results_sent-0.txt", lines_of(made[1283]))

    owld.ctl("import", tmp_path)
    wait_for(lambda: [upload.verdict for upload in server.proofs.uploads] == ["valid"] * 2)
    wait_for(lambda: len(server.seen("ar")) >= 2)
    reported = [(each.query["n"], each.query["d"]) for each in server.seen("ar")]
    assert reported == [("1277", "1"), ("136279841", "0")]


def test_a_proof_that_no_result_vouches_for_is_named(owld, tmp_path):
    result = foreign_result(127, "PRP-3", status="C", proof={"power": 3, "md5": "0" * 32})
    put(tmp_path, "results.txt", lines_of(result))
    put(tmp_path, "proof/127-3.proof", "damaged")
    put(tmp_path, "proof/131-3.proof", "alone")
    problems = owld.start().ctl("import", tmp_path, check=2).stderr
    assert "127-3.proof: its MD5" in problems and "131-3.proof: no result" in problems
    assert owld.results() == [result]
    assert not list(owld.state.rglob("proof"))


def test_a_folder_that_is_not_one_is_refused(owld, tmp_path):
    assert "holds no worktodo" in owld.start().ctl("import", tmp_path, check=2).stderr
    assert "No such file" in owld.ctl("import", tmp_path / "absent", check=2).stderr


def test_steps_out_of_turn_are_refused_and_leave_nothing(owld):
    first = owld.start().request("import", step="begin", line="127")["job"]
    owld.request("import", step="data", job=first, base64="AAAA")
    owld.request("import", ok=False, step="take", job=first, iteration=5, **{"as": "checkpoint"})
    owld.request("import", ok=False, step="data", job=first, base64="A" * 100_000)
    second = owld.request("import", step="begin", line="131")["job"]
    owld.request("import", ok=False, step="end", job=first)
    owld.request("import", step="end", job=second)
    assert [result["exponent"] for result in owld.drain()] == [131]
    assert not list(owld.state.glob(f"*/{first}"))


def test_prplls_own_folder_ends_as_prpll_ended_it(owld):
    owld.start().ctl("import", shared("samples/prpll"))
    (result,) = wait_for(owld.results, 5 * PATIENCE)  # checking the proof takes 28,126 squarings
    assert verdict(result) == ("C", "53402ECFE98DC0E4")
    (proof,) = owld.state.glob("finished/*/proof")
    assert proof.read_bytes() == shared("samples/900001-5.proof").read_bytes()


def test_headings_pin_their_lines_to_cards_that_can_run_them(owld, tmp_path):
    owld.use_devices(2)
    owld.configure("[gpu 0]\nwork = tf\n")
    owld.start().request("pause")
    work = "Test=101\n [Worker #1]\nTest=103\nFactor=109,1,9\n[Worker #9]\nTest=113\n"
    put(tmp_path, "worktodo.txt", work + "[Worker #2]\r\nTest=131\r\n")
    put(tmp_path, "worktodo.add", "Test=137\n")
    owld.ctl("import", tmp_path)
    pins = {job["exponent"]: job["pinned_gpu"] for job in owld.queue()}
    assert pins == {101: None, 103: None, 109: 0, 113: None, 131: 1, 137: None}
