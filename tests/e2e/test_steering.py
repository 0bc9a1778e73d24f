"""Putting jobs first, pinning them, keeping them local, pausing, and looking back."""

import json
import random
import re
import subprocess
import time

import pytest
from harness import BUILD, primes, read_record, wait_for, write_record

AID = "0123456789ABCDEF0123456789ABCDEF"
DAY = 86400


def numbers(owld):
    return [job["job"] for job in owld.queue()]


def test_jobs_go_first_in_the_order_named_and_stay_there(owld):
    owld.start().request("pause")
    owld.add(*(f"Test={p}" for p in primes(1000, 5)))
    owld.ctl("move", 5, "2-3", "--first")
    owld.ctl("add", "--first", "Test=127", "Test=131")
    assert numbers(owld) == [6, 7, 5, 2, 3, 1, 4]
    owld.ctl("move", 4, check=2)
    owld.stop()
    assert numbers(owld.start()) == [6, 7, 5, 2, 3, 1, 4]
    owld.request("resume")
    owld.drain()
    started = [line.split("LL M")[1] for line in owld.log().splitlines() if "started" in line]
    assert [int(rest.split(":")[0]) for rest in started] == [127, 131, 1031, 1013, 1019, 1009, 1021]


def test_a_job_that_goes_first_interrupts_nothing(owld):
    owld.fault("gpu 0", "slow")
    owld.start().add(19991, 19993)
    owld.wait_running()
    owld.ctl("add", "--first", 19997)
    assert numbers(owld) == [1, 3, 2]


@pytest.mark.parametrize("at_once", [1, 2])
def test_a_job_that_goes_first_passes_those_that_are_paused(owld, at_once):
    owld.configure(tests_at_once=at_once)
    owld.fault("gpu 0", "slow")
    owld.start().add(19973, 19991, 19993)
    wait_for(lambda: sum(bool(job["fraction"]) for job in owld.queue()) == at_once)
    owld.ctl("add", "--first", "Test=19997")
    owld.request("pause")
    assert numbers(owld) == [4, 1, 2, 3]
    owld.request("resume")
    assert owld.wait_running()["exponent"] == 19997
    owld.stop()
    assert numbers(owld.start()) == [4, 1, 2, 3]


def test_a_job_that_is_opened_again_for_company_keeps_its_place(owld):
    owld.configure(tests_at_once=2)
    owld.fault("gpu 0", "slow")
    owld.start().add(19991)
    owld.wait_running()
    owld.ctl("add", "--first", "Test=19997")
    owld.add(19993)
    wait_for(lambda: re.search("saved at.*(started|resumed)", owld.log(), re.DOTALL))
    assert numbers(owld) == [1, 2, 3]
    assert "M19997: started" not in owld.log()


def test_a_long_range_goes_first_in_order(owld):
    owld.start().request("pause")
    owld.add(127)
    owld.ctl("add", "--first", "Factor=1000000-1020000,60,61")
    wanted = [p for p in primes(10**6, 1500) if p <= 1020000]
    assert len(wanted) > 1000
    assert [job["exponent"] for job in owld.queue()] == [*wanted, 127]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("24-28", "no prime"),
        ("M30-M20", "backwards"),
        ("2-999999999", "at most"),
        ("1-99999999999999999999", "too large"),
        ("Factor=1277,60-62,70", "only the exponent"),
        (f"Test={AID},100-200", "one exponent"),
    ],
)
def test_a_bad_range_is_explained(owld, line, complaint):
    assert complaint in owld.start().ctl("add", line, check=2).stderr
    assert not owld.drain()


def test_a_pinned_job_runs_only_on_its_card(owld):
    owld.use_devices(2)
    owld.start().request("pause", gpu=1)
    text = "Test=101\n[Worker #2]\nTest=103\n[worker #1]\nTest=109\n[Worker #9]\nTest=113\n"
    owld.ctl("add", "--file", "-", stdin=text)
    owld.ctl("add", "--gpu", 1, "Test=131-137")
    owld.ctl("add", "--gpu", 2, 139, check=2)
    wait_for(lambda: len(owld.results()) == 3)
    assert [(job["job"], job["pinned_gpu"]) for job in owld.queue()] == [(2, 1), (5, 1), (6, 1)]
    assert " 1* " in owld.ctl("queue").stdout
    owld.ctl("move", 5, "--gpu", "any")
    owld.ctl("move", 6, "--gpu", 0)
    wait_for(lambda: numbers(owld) == [2])
    owld.request("resume")
    owld.drain()
    cards = {job["job"]: job["last_gpu"] for job in owld.request("history")["jobs"]}
    assert cards == {1: 0, 2: 1, 3: 0, 4: 0, 5: 0, 6: 0}


def test_local_work_never_reaches_the_server(owld, server):
    owld.join(server, preference="none").start()
    owld.ctl("add", "--local", 521, "Factor=1277,20,22")
    assert "never sent" in owld.ctl("add", "--local", f"Test={AID},1277", check=2).stderr
    assert len(owld.drain()) == 2
    owld.ctl("send", "--all")
    owld.request("sync", resend=True)
    assert not server.seen("ra") + server.seen("ar") + server.seen("offer")
    assert [job["state"] for job in owld.request("history")["jobs"]] == ["local"] * 2
    owld.add("Factor=N/A,1277,20,22")
    wait_for(lambda: server.ledger.results)


def test_status_and_finish_times_allow_for_a_timed_pause(owld):
    owld.use_devices(2)
    owld.start().request("pause")
    owld.add("Test=1277")
    assert owld.queue()[0]["eta_seconds"] is None
    owld.ctl("pause", 1, "--for", "5h")
    (job,) = owld.queue()
    assert (job["likely_gpu"], round(job["eta_seconds"] / 3600)) == (1, 5)
    assert re.search(r"GPU 1 is paused: it resumes in [45]h", owld.ctl("status").stdout)


def test_a_pause_outlasts_a_restart_and_may_be_timed(owld):
    owld.use_devices(2)
    owld.fault("clock", 0)
    owld.start().ctl("pause", 0)
    assert "4h" in owld.ctl("pause", 1, "--for", "4h").stdout
    owld.ctl("pause", "--for", "4", check=2)
    owld.kill()
    owld.start()
    wait_for(lambda: [gpu["state"] for gpu in owld.status()["gpus"]] == ["paused"] * 2)
    assert owld.gpu(1)["pause_seconds"] > 3 * 3600

    owld.kill()
    owld.fault("clock", 5 * 3600)
    owld.start()
    wait_for(lambda: [gpu["state"] for gpu in owld.status()["gpus"]] == ["paused", "idle"])
    owld.ctl("pause", "--for", "1s")
    wait_for(lambda: [gpu["state"] for gpu in owld.status()["gpus"]] == ["idle"] * 2)


def test_a_job_that_waits_after_a_restart_knows_how_far_it_is(owld, server):
    server.ledger.offer(150, 150, 19991)
    owld.fault("gpu 0", "slow")
    owld.join(server).start().wait_running()
    owld.request("pause")
    (before,) = owld.queue()
    owld.stop()
    (after,) = owld.start().queue()
    assert after["fraction"] == before["fraction"] > 0
    owld.request("sync")
    told = float(server.seen("ap")[-1].query["p"])
    assert told == pytest.approx(100 * before["fraction"], abs=1e-3)


def test_finish_times_and_removal_go_by_the_part_that_is_stored_as_done(owld):
    owld.start().request("pause")
    owld.stop()
    for number, (p, fraction) in enumerate([(332192831, 0.75), (332192857, 1e-6)], 1):
        folder = owld.place_job("running", number, f"Test=N/A,{p}", fraction=fraction)
        (folder / "checkpoint").touch()
    owld.start().ctl("pause", "--for", "1h")
    first, second = (job["eta_seconds"] for job in owld.queue())
    assert first - 3600 == pytest.approx((second - first) / 4, rel=0.01)
    assert "is 75.0% done" in owld.ctl("remove", 1, check=2).stderr
    owld.ctl("remove", 2)


def test_resume_calls_off_a_stop_after_the_job(owld):
    owld.fault("gpu 0", "slow")
    owld.start().add(19991)
    owld.wait_running()
    command = [BUILD / "owlctl", "--socket", owld.socket, "stop", "--after-job"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as stopper:
        wait_for(lambda: owld.status()["stopping"])
        assert "No longer stopping" in owld.ctl("resume").stdout
        assert "called the stop off" in stopper.stderr.read()
    assert stopper.returncode == 1
    assert not owld.status()["stopping"]


def test_a_finish_time_says_when_it_is_a_guess(owld):
    owld.fault("gpu 0", "slow")
    owld.start().add(19991, "Factor=136279841,70,71")
    wait_for(lambda: [job["eta_is_guess"] for job in owld.queue()] == [False, True])
    done = owld.ctl("queue")
    assert ["~" in row for row in done.stdout.splitlines()] == [False, False, True]
    assert "guess" in done.stderr


def test_the_queue_and_the_history_tell_jobs_of_one_number_apart_by_b1(owld):
    owld.start().request("pause")
    owld.add("Pminus1=1,2,1277,-1,500,500", "Pminus1=1,2,1277,-1,1500,1500")
    owld.add("ECM=1,2,1277,-1,11e6", "Pminus1=1,2,147800021,-1,1234567,0")
    rows = owld.ctl("queue").stdout.splitlines()[1:]
    assert [row[20:42].strip() for row in rows] == [
        "P-1 M1277 B1=500",
        "P-1 M1277 B1=1.5k",
        "ECM M1277 B1=11M",
        "P-1 M147800021",
    ]
    owld.ctl("remove", "3-4")
    owld.request("resume")
    owld.drain()
    assert re.findall(r"B1=\S+", owld.ctl("history").stdout) == ["B1=500", "B1=1.5k"]


def place_past(owld):
    """A job each six hours of ten days from 2027-01-01, on two cards. The last is unsent."""
    start = 1798761600
    for number, p in enumerate(primes(1000, 40), 1):
        kind, line = ("TF", f"Factor={p},1,30") if number % 4 else ("LL", f"Test={AID},{p}")
        result = {"status": "NF" if kind == "TF" else "C", "exponent": p, "worktype": kind}
        job = {"results": [result], "finished": start + (number - 1) * DAY // 4}
        job |= {"card": str(number % 2), "seconds": 10.0, "joules": 3600.0, "errors": 1}
        job |= {"credit": 0.5, "accepted": int(number < 40)}
        owld.place_job("reported" if number < 40 else "finished", number, line, **job)
    return start


def test_history_adds_up_by_time_card_kind_and_exponent(owld):
    start = place_past(owld)
    owld.start()

    def count(**keys):
        reply = owld.request("history", last=100, **keys)
        assert reply["totals"]["jobs"] == len(reply["jobs"])
        assert reply["totals"]["credit"] == len(reply["jobs"]) / 2
        keys.pop("by", None)
        assert len(owld.request("results", **keys)["results"]) == len(reply["jobs"])
        return len(reply["jobs"])

    assert count() == count(since="2027-01", until="2027-01") == 40
    assert count(until="2026-12-31") == 0
    assert count(since="2027-01-02", until="2027-01-03") == 8
    assert count(since=start + DAY // 4, until=start + 3 * DAY) == 12
    assert count(since=start + DAY // 4, until=start + DAY // 2) == 2
    assert count(gpu=0) == count(gpu="1") == 20
    assert count(kind="LL", gpu=0, since="2027-01-06") == 5
    assert count(job="M1009-1020") == count(job="2-4") == 3
    assert count(unsent=True) == 1
    assert [group["jobs"] for group in owld.request("history", by="day")["groups"]] == [4] * 10

    rows = owld.ctl("history", "--last", 2, "--by", "card").stdout.splitlines()
    assert [row.split()[0] for row in rows[1:3]] == ["39", "40"]
    assert rows[-1].split() == ["total", "40", "0", "6m", "40.0", "Wh", "20.0", "40"]
    assert max(map(len, rows)) <= 80
    for wrong in (["--since", "2027-02-30"], ["--kind", "x"], ["--by", "x"], ["--gpu", "x"]):
        owld.ctl("history", *wrong, check=2)
    assert AID not in owld.ctl("--json", "history").stdout + owld.ctl("--json", "show", 4).stdout


def test_totals_over_a_range_of_exponents_count_each_job_once(owld):
    rng = random.Random(14)
    start, band = 1798761600, 1 << 16
    edges = [band * n for n in range(1, 6)]
    past = [
        (primes(rng.choice(edges) + rng.randrange(-60, 60), 1)[0], start + rng.randrange(5 * DAY))
        for _ in range(80)
    ]
    for number, (exponent, finished) in enumerate(past, 1):
        job = {"results": [{"status": "NF"}], "accepted": 1, "finished": finished}
        owld.place_job("reported", number, f"Factor={exponent},1,2", **job)
    owld.start()
    wait_for(lambda: not any((owld.state / "reported").iterdir()))

    ends = [1, *(edge + off for edge in edges for off in (-1, 0, 1)), *(p for p, _ in past[:15])]
    for _ in range(150):
        least, most = sorted(rng.choices(ends, k=2))
        since, until = sorted(start + rng.randrange(-4, 24) * DAY // 4 for _ in range(2))
        wanted = [p for p, at in past if least <= p <= most and since <= at <= until]
        reply = owld.request("history", job=f"M{least}-{most}", since=since, until=until, last=99)
        assert reply["totals"]["jobs"] == len(reply["jobs"]) == len(wanted)


def test_a_job_keeps_its_card_time_errors_and_credit(owld, server):
    owld.fault("gpu 0", "errs")
    owld.join(server, preference="none").start().add(9973)
    wait_for(lambda: server.ledger.results and owld.is_delivered())
    owld.stop()
    (job,) = owld.start().request("show", job="M9973")["jobs"]
    assert (job["state"], job["last_gpu"], job["credit"]) == ("reported", 0, 0.0001)
    assert job["seconds"] > 0
    assert abs(job["finished"] - time.time()) < DAY
    assert owld.gpu()["errors_ever"] == job["errors"] > owld.gpu()["errors"] == 0
    owld.ctl("show", 2, check=2)


def test_show_has_residues_and_finds_where_another_run_differs(owld):
    p = 100043
    owld.start().add(f"PRP=N/A,1,2,{p},-1")
    wait_for(lambda: owld.wait_running()["iteration"] > 3000)
    owld.request("pause")
    (waiting,) = owld.request("show", job=1)["jobs"]
    owld.stop()
    record = owld.state / "running/1/job"
    write_record(record, "job", read_record(record) | {"results": [{"status": "C"}], "finished": 1})
    owld.start().drain()
    owld.ctl("mark-sent", 1)
    wait_for(lambda: not list(owld.state.glob("*/1")))
    residues = json.loads(owld.ctl("--json", "show", 1).stdout)["jobs"][0]["residues"]
    assert residues == waiting["residues"]
    first, second, third = (residue["res64"] for residue in residues[:3])
    assert first == f"{pow(3, 2**1000, 2**p - 1) % 2**64:016x}"
    assert f"{second} at 2000" in owld.ctl("show", 1).stdout

    log = (
        f"20270101 00:00:01 {p} OK      1000 {first} 3000 us/it\r\n"
        f"20270101 00:00:02 {p} EE      2000 {'0' * 16}\r\n"
        f"20270101 00:00:02 {p + 6} OK      2000 {'1' * 16}\r\n"
        f"[Jan 1] M{p} interim PRP residue {second.upper()} at iteration 2000.\r\n"
    )
    assert "up to iteration 2000" in owld.ctl("show", 1, "--compare", "-", stdin=log).stdout
    log += f"M{p}: iteration 3000 has res64 {'f' * 16}\n"
    done = owld.ctl("show", 1, "--compare", "-", stdin=log, check=1)
    assert f"differ at iteration 3000: job 1 has {third}" in done.stdout
    assert "no residue" in owld.ctl("show", 1, "--compare", "-", stdin="x", check=2).stderr


def test_a_log_is_compared_by_its_test_and_by_the_right_iterations(owld):
    def res64(number, thousands):
        return f"{number}{thousands}23456789abcdef"

    for number, line in enumerate(["Test=100043", "PRP=100043", "PRP=100049"], 1):
        kept = [{"iteration": 1000 * k, "res64": res64(number, k)} for k in (1, 2)]
        job = {"results": [{"status": "C"}], "finished": number, "accepted": 1, "milestones": kept}
        owld.place_job("reported", number, line, **job)
    owld.start()

    def compare(log):
        return json.loads(owld.ctl("--json", "show", "M100043", "--compare", "-", stdin=log).stdout)

    assert compare(f"100043 LL 2000 {res64(1, 2)}") == {"ok": True, "job": 1, "agree_until": 2000}
    log = (
        f"gpu 0: PRP M100043: 1.9%, PRP iteration 2000/100043, res64 {res64(2, 1)} at 1000\n"
        f"gpu 0: P-1 M100043: 1.9%, S1 iteration 2000/14400, res64 {'e' * 16} at 2000\n"
        f"2020-01-01 10:00:00 gpu0 100043 P1 2000 1.39%; 900 us/it; ETA 0d 00:10; {'f' * 16}\n"
    )
    assert compare(log) == {"ok": True, "job": 2, "agree_until": 1000}
    assert "several numbers" in owld.ctl("show", "1-3", "--compare", "-", check=2).stderr
