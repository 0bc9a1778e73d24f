"""The control requests, and the clients that make them."""

import json
import stat
import threading

import pytest
from harness import expected, primes, verdict, wait_for

AID = "0123456789ABCDEF0123456789ABCDEF"


@pytest.fixture
def slow(owld):
    """A daemon whose tests take a millisecond an iteration, and no CPU."""
    owld.fault("gpu 0", "slow")
    owld.fault("gpu 1", "slow")
    return owld


def test_each_line_gets_its_own_answer(owld):
    lines = ["2699", "# a comment", "2701", "ECM2=1,2,4096,1,50000", 7, "Test=2699", "2699"]
    answers = owld.start().request("add", lines=lines)["lines"]
    assert answers[0] == {"job": 1, "work": "PRP M2699"}
    assert answers[1] == {}
    assert "prime" in answers[2]["error"]
    assert "Mersenne" in answers[3]["error"]
    assert "string" in answers[4]["error"]
    assert "already" in answers[6]["error"]
    assert [verdict(r) for r in owld.drain()] == [expected("PRP", 2699), expected("LL", 2699)]


def test_the_queue_has_finish_times_and_hides_ids(slow):
    slow.configure(log_interval="0.2s")
    slow.start().add(f"PRP={AID},1,2,19991,-1", 19993, 19997)
    wait_for(lambda: slow.status()["queue"]["seconds"] > 55)  # 20 s each, once that is measured
    jobs = slow.queue()
    assert [job["state"] for job in jobs] == ["running", "queued", "queued"]
    assert jobs[0]["assigned"]
    assert 5 < jobs[0]["eta_seconds"] < jobs[1]["eta_seconds"] < jobs[2]["eta_seconds"]
    wait_for(lambda: "us/it, ETA" in slow.log())
    seen = json.dumps([jobs, slow.status(), slow.request("metrics")]) + slow.log()
    assert AID not in seen


def test_long_lists_come_in_pages(owld):
    exponents = primes(3, 1100)
    for number, p in enumerate(exponents, 1):
        owld.place_job("reported", 2 * number, str(p), results=[{"exponent": p}], accepted=1)
        owld.place_job("queued", 2 * number + 1, str(p), held=True)
    owld.start()
    assert "next" in owld.request("queue")
    assert [job["exponent"] for job in owld.queue()] == exponents
    assert [result["exponent"] for result in owld.results()] == exponents


def test_unsent_results_are_those_not_accepted(owld):
    owld.place_job("reported", 1, "3", results=[{"n": 1}], accepted=1)
    owld.place_job("finished", 2, "5", results=[{"n": 2}, {"n": 3}], accepted=1)
    owld.place_job("refused", 3, "7", results=[{"n": 4}], refusal="no")
    owld.start()
    assert [result["n"] for result in owld.results()] == [1, 2, 3, 4]
    assert [result["n"] for result in owld.results(unsent=True)] == [3, 4]
    assert owld.add(11) == [4]


def test_remove(slow):
    running, assigned, _, _ = slow.start().add(19991, f"PRP={AID},1,2,19993,-1", 127, "Test=127")
    slow.wait_running()
    assert "both" in slow.request("remove", ok=False, job="M127")["error"]
    assert "no job 99" in slow.request("remove", ok=False, job=99)["error"]
    assert slow.request("remove", job="M19993")["given_back"]
    assert not slow.request("remove", job=running)["given_back"]
    assert [result["exponent"] for result in slow.drain()] == [127, 127]
    assert not list(slow.state.glob(f"*/{running}"))
    assert (slow.state / "finished" / str(assigned)).exists()
    assert slow.status()["disk"]["reserved"] == 0


def test_a_paused_gpu_gives_its_job_to_another(slow):
    slow.use_devices(2)
    slow.start().request("pause", gpu=1)
    slow.add(9973)
    slow.wait_running(0)
    assert slow.request("pause", gpu="0")["gpus"] == [0]
    assert [gpu["state"] for gpu in slow.status()["gpus"]] == ["paused", "paused"]
    assert slow.queue()[0]["eta_seconds"] is None
    slow.fault("gpu 1", None)
    slow.request("resume", gpu=1)
    assert verdict(slow.drain()[0]) == expected("PRP", 9973)
    assert "gpu 1: PRP M9973: resumed at" in slow.log()
    assert slow.gpu(0)["state"] == "paused"
    slow.request("pause", ok=False, gpu=2)
    slow.request("pause", ok=False, gpus=1)


def test_stop_after_job(slow):
    slow.start().add(9973, 127)
    slow.wait_running()
    stopper = threading.Thread(target=slow.request, args=["stop"], kwargs={"after_job": True})
    stopper.start()
    wait_for(lambda: slow.status()["stopping"] == "after_job")
    slow.fault("gpu 0", None)
    stopper.join()
    assert slow.wait() == 0
    assert not slow.socket.exists()
    assert [folder.name for folder in slow.state.glob("finished/*")] == ["1"]


def test_reload(slow):
    slow.configure(work="prp")
    slow.start().add("Test=127", 19991)
    slow.wait_running()
    assert "no GPU is set" in slow.notices()["parked"]

    slow.configure("\nwork = prpp")
    assert "owld.conf:2: work" in slow.request("reload", ok=False)["error"]
    assert "config" in slow.notices()
    assert slow.gpu()["job"]["exponent"] == 19991

    slow.configure(work="ll", devices="0")
    assert slow.request("reload")["needs_restart"] == ["devices"]
    wait_for(
        lambda: [(job["exponent"], job["state"]) for job in slow.queue()] == [(19991, "parked")]
    )
    assert [result["exponent"] for result in slow.results()] == [127]
    assert "config" not in slow.notices()


def test_a_prime_is_announced_until_it_is_acknowledged(owld):
    hook, events = owld.record_events()
    owld.configure(hook=hook)
    owld.start().add(f"PRP={AID},1,2,4423,-1", 4421, "Pminus1=1,2,2699,-1,100,100")
    owld.drain()
    owld.stop()
    assert [(e["event"], e["exponent"]) for e in sorted(events(), key=lambda e: e["job"])] == [
        ("prime", 4423),
        ("factor", 2699),
    ]
    assert AID not in json.dumps(events())
    assert {file.name for file in owld.state.glob("finished/2/*")} == {"job", "proof"}
    assert {file.name for file in owld.state.glob("finished/1/*")} > {"job", "proof"}

    assert "M4423 is a probable prime" in owld.start().notices()["prime-1"]
    assert not owld.status()["healthy"]
    assert "owld_unacknowledged_primes 1" in owld.request("metrics")["text"]
    assert owld.request("ack")["cleared"] == 1
    owld.stop()
    assert "prime-1" not in owld.start().notices()


def test_the_socket_is_for_the_owner_and_group(owld):
    assert stat.S_IMODE(owld.start().socket.stat().st_mode) == 0o660


@pytest.mark.parametrize(
    "rubbish",
    [
        b"\xff\x00\xfe",
        b"",
        b"[]",
        b"[" * 100000,
        b'{"command":7}',
        b'{"command":"' + "é".encode() * 99 + b'"}',
        b'{"command":"add","lines":"127"}',
        b'{"command":"add","lines":[' + b'"3",' * 1000 + b'"3"]}',
        b'{"command":"results","from":-1}',
        b'{"command":"remove"}',
        b'{"command":"stop","after_job":"yes"}',
    ],
    ids=lambda rubbish: repr(rubbish[:30]),
)
def test_rubbish_is_refused_and_the_connection_goes_on(owld, rubbish):
    with owld.start().connect() as client, client.makefile("rb") as replies:
        client.sendall(rubbish + b'\n{"command":"status"}')
        client.shutdown(1)
        assert json.loads(replies.readline())["bad_request"]
        assert json.loads(replies.readline())["ok"]
        assert replies.readline() == b""


def test_an_endless_line_is_cut_off(owld):
    with owld.start().connect() as client, client.makefile("rb") as replies:
        with pytest.raises(ConnectionError):
            client.sendall(b"x" * (16 << 20))
        assert "8 MiB" in json.loads(replies.readline())["error"]
    assert owld.status()["ok"]


def test_clients_that_stall_or_flood_hold_nobody_up(owld):
    stalled = [owld.start().connect()] + [owld.connect() for _ in range(60)]
    owld.status()
    stalled += [owld.connect() for _ in range(60)]
    for client in stalled[-30:]:
        client.sendall(b'{"command":')
    flooder = owld.connect()
    flooder.setblocking(False)
    with pytest.raises(BlockingIOError):
        while True:
            flooder.send(b'{"command":"metrics"}\n' * 100)
    with owld.connect() as impatient:
        impatient.sendall(b'{"command":"add","lines":["127"]}\n')
    wait_for(owld.results)
    assert stalled[0].recv(1) == b""
    owld.stop()
    for client in [*stalled, flooder]:
        client.close()
