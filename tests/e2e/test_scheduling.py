"""Which job runs when and where, and with what proof."""

import hashlib

from harness import expected, primes, read_record, verdict, wait_for

AID = "0123456789ABCDEF0123456789ABCDEF"


def test_each_gpu_does_only_its_kinds_of_work(owld):
    owld.use_devices(2)
    owld.configure("[gpu 0]\nwork = ll\n[gpu 1]\nwork = prp\n")
    owld.start().add(*(f"{kind}={p}" for p in primes(500, 5) for kind in ("Test", "PRP")))
    assert len(owld.drain()) == 10
    assert (owld.log().count("gpu 0: LL"), owld.log().count("gpu 1: PRP")) == (5, 5)


def test_an_idle_gpu_takes_what_another_holds_in_reserve(owld):
    owld.use_devices(2)
    owld.fault("gpu 0", "hang")
    owld.start().request("pause", gpu=1)
    owld.add(*primes(500, 6))
    wait_for(lambda: len(list(owld.state.glob("running/*"))) == 6 and owld.gpu(0)["job"])
    owld.request("resume", gpu=1)
    wait_for(lambda: len(owld.results()) == 5)


def test_a_worker_does_not_wait_for_the_disk_between_jobs(owld):
    owld.fault("gpu 0", "hang")
    owld.start().add(*(f"Factor={p},1,30" for p in primes(1009, 8)))
    wait_for(lambda: len(list(owld.state.glob("running/*"))) == 8 and owld.gpu()["job"])
    owld.add("Factor=2003,1,30")  # a write that queues behind those moves
    owld.fault("disk", "hang")
    owld.fault("gpu 0", None)
    wait_for(lambda: owld.log().count("started") >= 8)
    assert owld.status()["outbox"]["jobs"] == 0
    owld.fault("disk", None)
    assert len(owld.drain()) == 9


def test_the_next_job_runs_while_one_finishes_on_the_cpu(owld):
    owld.fault("jacobi", "hang")
    owld.start().add("Test=2699", 4999)
    assert [result["exponent"] for result in wait_for(owld.results)] == [4999]
    owld.stop()
    owld.fault("jacobi", None)
    assert verdict(owld.start().drain()[0]) == expected("LL", 2699)


def test_an_outbox_longer_than_its_window_is_worked_off(owld, server):
    for number in range(1, 2101):
        owld.place_job("finished", number, "127", finished=1)
    owld.join(server, preference="none").owld("--until-done")
    assert not list(owld.state.glob("finished/*"))


def test_jobs_that_end_early_do_not_spoil_the_forecast(owld):
    owld.start().add(*(f"Factor={p},1,60" for p in (1000000871, 1000001759)))
    assert all(result["status"] == "F" for result in owld.drain())
    owld.stop()
    assert [gpu["speeds"] for gpu in read_record(owld.state / "gpus").values()] == [[]]


def test_a_cert_interrupts_a_long_test(owld):
    owld.fault("gpu 0", "slow")
    owld.configure(work="prp")
    owld.place_job("queued", 1, "9973")
    cert = owld.place_job("queued", 2, f"Cert={AID},1,2,2699,-1,100")
    (cert / "cert-start").write_bytes((3).to_bytes(338, "little"))
    owld.start().wait_running()
    owld.configure()
    owld.request("reload")

    digest = hashlib.sha3_256(pow(3, 2**100, 2**2699 - 1).to_bytes(338, "little")).digest()
    assert [result["sha3-hash"] for result in wait_for(owld.results)] == [digest[::-1].hex()]
    owld.fault("gpu 0", None)
    assert verdict(owld.drain()[0]) == expected("PRP", 9973)
    assert "PRP M9973: resumed at" in owld.log()


def test_proof_space_is_shared_out_and_the_power_outlasts_a_restart(owld):
    owld.use_devices(2)
    owld.configure(proof_power=8, disk_keep_free=0)
    for name, value in [("gpu 0", "slow"), ("gpu 1", "slow"), ("free", 2 << 20)]:
        owld.fault(name, value)
    owld.start().add(9967, 9973)
    # A residue takes 9.4 kB here, so power 6 needs 0.8 MB and power 7 needs 1.4.
    assert [owld.wait_running(gpu)["proof_power"] for gpu in (0, 1)] == [6, 6]
    assert 1.5e6 < owld.status()["disk"]["reserved"] <= 2 << 20
    owld.stop()

    for name in ("gpu 0", "gpu 1", "free"):
        owld.fault(name, None)
    owld.start().add(4999)
    assert [result["proof"]["power"] for result in owld.drain()] == [6, 6, 8]
    assert owld.status()["disk"]["reserved"] == 0


def test_a_job_waits_for_room(owld):
    hook, events = owld.record_events()
    owld.configure(hook=hook, retry_interval="0.2s")
    owld.fault("free", 8192)
    owld.start().add(2699)
    assert "free some space" in wait_for(lambda: owld.queue()[0]["reason"])
    assert wait_for(events)[0]["event"] == "low_disk"
    assert "disk" in owld.notices()
    owld.fault("free", None)
    assert verdict(owld.drain()[0]) == expected("PRP", 2699)
    wait_for(lambda: owld.status()["healthy"])
