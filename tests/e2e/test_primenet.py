"""Work's way from the server and back, when nothing goes wrong."""

import re
import socket
import subprocess

import pytest
from harness import ROOT, expected, primes, verdict, wait_for
from primenet.server import HTTP_500


def test_the_demonstration_reaches_accepted_certs(owld):
    done = subprocess.run(
        [ROOT / "tests/primenet/demo"], env=owld.env, capture_output=True, text=True, check=True
    )
    assert sorted(re.findall(r"M\d+", done.stdout.splitlines()[-1])) == [
        "M10007",
        "M10009",
        "M9949",
    ]


def test_each_gpu_gets_the_work_it_prefers(owld, server):
    ledger = server.ledger
    ledger.offer(155, 150, 1277, sf=60, saved=0, base=3, rt=4, dc=1)
    ledger.offer(155, 150, 1279, sf=60, saved=0)
    ledger.offer(101, 101, 1283, sf=60, p1=1)
    ledger.offer(101, 101, 2203, sf=60, p1=1)
    ledger.offer(160, 150, 2699, kf="5399,307687")
    ledger.offer(150, 150, 1289)
    owld.use_devices(3)
    sections = "[gpu 1]\npreference = LL-Double-Check\n[gpu 2]\npreference = cofactor\n"
    owld.join(server, sections, preference="double-check", user="Tawny", computer="barn 1").start()

    wait_for(lambda: len(ledger.in_state("reported")) == 5 and owld.is_delivered())
    results = {result["exponent"]: result for result in ledger.results}
    assert verdict(results[1283]) == expected("LL", 1283)
    assert results[1279]["status"] == results[2203]["status"] == "P"
    assert results[1277]["residue-type"] == 4
    assert results[2699]["known-factors"] == ["5399", "307687"]
    assert [upload.verdict for upload in server.proofs.uploads] == ["valid"] * 3
    assert len(ledger.stock) == 1 + 3  # the first test, and a CERT for each proof
    wait_for(lambda: not owld.results(unsent=True))
    wait_for(lambda: not any((owld.state / "finished").iterdir()))
    wait_for(lambda: len(list(owld.state.glob("reported/*/proof"))) == 1)  # a prime keeps its own

    (computer,) = ledger.computers.values()
    assert re.fullmatch(r"Linux64,owld,v[\d.]+", computer.fields["a"])
    assert computer.fields["cn"] == "barn 1"
    assert all(request.agent.startswith("owld/") for request in server.requests)
    shown = owld.log() + owld.ctl("status").stdout + owld.ctl("metrics").stdout
    assert not any(secret in shown for secret in [*ledger.computers, *ledger.assignments])


def test_factoring_flows(owld, server):
    ledger = server.ledger
    ledger.offer(12, 2, 397, sf=13, ef=36, kf="50023")
    ledger.offer(12, 2, 136279841, sf=1, ef=54)
    ledger.offer(4, 3, 2699, B1=100, B2=1000, kf="5399")
    ledger.offer(4, 3, 1277, B1=100, B2=1000)
    ledger.offer(4, 4, 19997, sf=20, saved=1.3)
    owld.use_devices(2)
    owld.join(server, "[gpu 1]\npreference = pm1\n", preference="tf").start()

    wait_for(lambda: len(ledger.in_state("reported")) == 5 and owld.is_delivered())
    sent = {int(request.query["n"]): request.query for request in server.seen("ar")}
    assert [sent[397][name] for name in ("r", "f", "sf", "ef")] == ["1", "53993", "13", "16"]
    assert [sent[136279841][name] for name in ("r", "sf", "ef")] == ["4", "1", "54"]
    assert [sent[1277][name] for name in ("r", "B1", "B2")] == ["5", "100", "1000"]
    assert [sent[2699][name] for name in ("r", "f")] == ["2", "307687,1187561"]
    assert int(sent[19997]["B1"]) > 0
    wait_for(lambda: not owld.results(unsent=True))


def test_only_the_last_result_closes_an_assignment_and_one_refused_holds_up_no_other(owld, server):
    server.inject("ar", 45)
    server.stop()
    owld.join(server).start().request("pause")
    owld.add("B1=100,B2=1000;PRP=1,2,1277,-1,60,1")
    server.start()
    owld.request("sync")
    owld.request("resume")

    wait_for(lambda: owld.status()["outbox"]["refused"] and owld.is_delivered())
    assert [(each.query["r"], each.query["d"]) for each in server.seen("ar")] == [
        ("5", "0"),
        ("150", "1"),
    ]
    assert [upload.verdict for upload in server.proofs.uploads] == ["valid"]


def test_a_cpu_device_fetches_nothing_unless_told_to(owld, server):
    server.ledger.offer(150, 150, 1277)
    owld.join(server, preference="auto", cert_percent=10).start()
    wait_for(lambda: owld.status()["gpus"][0]["state"] == "idle")
    owld.request("sync")
    assert {request.route for request in server.requests} == {"uc", "po"}


def test_nobody_is_contacted_until_a_user_is_set(owld, server):
    owld.join(server, user="").start().add(1283)
    owld.drain()
    assert server.requests == []

    owld.join(server, user="ANONYMOUS", computer="hostname").request("reload")
    owld.add(1277)
    wait_for(lambda: [upload.verdict for upload in server.proofs.uploads] == ["valid"])
    assert [result["exponent"] for result in server.ledger.results] == [1277]
    assert server.seen("uc")[0].query["cn"] == socket.gethostname().split(".")[0][:20]


def test_the_queue_is_filled_by_measured_speed_and_etas_add_up(owld, server):
    """A test takes 20 s or more here, and would be guessed to take a thousandth of that."""
    for exponent in primes(19000, 60):
        server.ledger.offer(150, 150, exponent)
    owld.fault("gpu 0", "slow")
    owld.join(server, days_of_work=0, max_assignments=100).start()
    wait_for(lambda: (owld.status()["queue"]["seconds"] or 0) >= 600)
    owld.request("sync")

    held = server.ledger.in_state("open")
    etas = [int(each.check_ins[-1]["e"]) for each in held]
    assert len(held) < 40
    assert held[0].check_ins[-1]["stage"] == "PRP"
    assert float(held[0].check_ins[-1]["p"]) > 0
    assert all(eta >= 15 * ahead for ahead, eta in enumerate(etas))


def test_added_work_is_reserved_and_removed_work_given_back(owld, server):
    owld.join(server).start().request("pause")
    server.inject("ra", 44)
    lines = ["Test=1283,60,1", "Pminus1=1,2,1277,-1,100,1000", "Pfactor=1,2,140000041,-1,77,1.3"]
    jobs = owld.add(1289, "PRP=N/A,1,2,1291,-1", 1297, "Factor=136279841,76,77", *lines)
    wait_for(lambda: len(server.seen("ap")) >= 5)
    assert [job["assigned"] for job in owld.queue()] == [False, False, *[True] * 5]

    server.stop()
    assert owld.request("remove", job=jobs[3])["given_back"]
    owld.request("remove", job=jobs[6])
    owld.kill()
    server.start()
    owld.start("--until-done")
    assert owld.wait() == 0
    assert [each.fields["n"] for each in server.ledger.in_state("returned")] == [
        136279841,
        140000041,
    ]
    assert len(server.ledger.in_state("reported")) == 3
    assert len(server.ledger.results) == 5
    assert len(server.seen("ra")) == 6
    assert len(server.ledger.computers) == 1


def test_work_that_cannot_be_run_is_given_back(owld, server):
    server.ledger.offer(150, 5, 1277, B1=50000, B2=5000000, CR=3)
    server.ledger.offer(150, 150, 1277, kf="../../7")
    server.ledger.offer(150, 101, 1277, sf=60, p1=1)
    server.ledger.offer(150, 150, 1277, pp=2)
    server.inject("au", HTTP_500)
    owld.join(server, work="prp").start()
    wait_for(lambda: server.seen("au") and owld.ctl("sync", check=None) and server.ledger.results)
    assert len(server.ledger.in_state("returned")) == 3
    assert server.ledger.results[0]["proof"]["power"] == 2


def test_mersenne_ca_serves_exponents_above_a_billion(owld, server):
    server.tf1g.stock = [(exponent, 1, 54) for exponent in primes(10**9, 6)]
    server.inject("tf1g", None, "lost")
    owld.join(server, preference="tf1g").start()
    wait_for(lambda: len(server.tf1g.results) == 6 and owld.is_delivered())
    assert not server.tf1g.held
    assert len(owld.results()) == 6

    server.tf1g.rejection = "unknown program"
    server.tf1g.stock = [(primes(2 * 10**9, 1)[0], 1, 54)]
    owld.request("sync")
    wait_for(lambda: "unknown program" in str(owld.notices()))
    assert len(owld.results(unsent=True)) == 1

    owld.stop()
    server.tf1g.stock = [(1000000007, 80, 81)]
    owld.start()
    (job,) = wait_for(owld.queue)
    assert job["exponent"] == 1000000007  # and not the refused one again
    owld.request("remove", job=job["job"])
    wait_for(lambda: (1000000007, 80, 81) in server.tf1g.released)
    assert {request.route for request in server.requests} == {"uc", "po", "tf1g", "submit"}


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ({"user": "x" * 21}, "at most 20"),
        ({"computer": "a&b"}, "at most 20"),
        ({"proof_url": "http://192.0.2.1/", "user": ""}, "https://"),
        ({"preference": "first"}, "first-test"),
        ({"preference": "tf", "work": "prp"}, "rules out"),
        ({"min_exponent": 9, "max_exponent": 5}, "min_exponent"),
    ],
)
def test_a_bad_setting_is_explained(owld, server, setting, complaint):
    assert complaint in owld.join(server, **setting).owld(check=2).stderr
