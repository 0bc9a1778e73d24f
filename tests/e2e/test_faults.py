"""GPUs, disks and clocks that fail, injected by faults.c."""

import resource
import signal
import time

import pytest
from harness import expected, primes, read_record, verdict, wait_for, write_record

UUID_A, UUID_B = ("-".join(letter * n for n in (8, 4, 4, 4, 12)) for letter in "ab")


def start_on_first_of_two(owld, line):
    owld.use_devices(2)
    owld.start().request("pause", gpu=1)
    owld.add(line)


def test_a_gpu_that_errs_now_and_then_is_right_and_counted(owld):
    owld.fault("gpu 0", "errs")
    owld.start().add(4999)
    (result,) = owld.drain()
    assert verdict(result) == expected("PRP", 4999)
    assert result["errors"]["gerbicz"] > 0
    assert owld.gpu()["errors"] >= result["errors"]["gerbicz"]
    assert owld.gpu()["failures"] == 0


def test_a_gpu_that_keeps_failing_is_set_aside(owld):
    hook, events = owld.record_events()
    owld.configure(hook=hook)
    owld.fault("gpu 0", "wrong")
    start_on_first_of_two(owld, 2699)
    wait_for(lambda: owld.gpu(0)["state"] == "failed")
    assert "checks in a row" in owld.gpu(0)["reason"]
    assert not owld.status()["healthy"]
    assert [(event["event"], event["gpu"]) for event in wait_for(events)] == [("gpu_failed", 0)]

    owld.request("resume", gpu=1)
    assert verdict(owld.drain()[0]) == expected("PRP", 2699)
    assert owld.gpu(0)["state"] == "failed"
    owld.request("resume", gpu=0)
    wait_for(lambda: owld.status()["healthy"] and owld.gpu(0)["state"] == "idle")


def test_a_gpu_that_disappears_is_tried_again_and_costs_its_job_nothing(owld):
    owld.configure(retry_interval="0.1s")
    owld.fault("gpu 0", None)
    owld.start()
    wait_for(lambda: owld.gpu()["state"] == "idle")
    owld.fault("gpu 0", "gone")
    owld.add("Factor=397,1,36")
    wait_for(lambda: owld.gpu()["failures"] >= 3)
    assert owld.queue()[0]["state"] == "queued"
    owld.fault("gpu 0", None)
    assert "2383" in owld.drain()[0]["factors"]


def test_a_job_that_fails_on_every_card_is_parked(owld):
    owld.use_devices(2)
    owld.configure(retry_interval="0.2s")
    owld.fault("gpu 0", "wrong")
    owld.fault("gpu 1", "wrong")
    owld.start().add(2699)
    wait_for(
        lambda: (
            [gpu["state"] for gpu in owld.status()["gpus"]] == ["idle"] * 2
            and "parked" in owld.notices()
        )
    )
    assert [gpu["failures"] for gpu in owld.status()["gpus"]] == [2, 2]

    owld.fault("gpu 0", None)
    owld.fault("gpu 1", None)
    owld.add(521)
    assert [result["exponent"] for result in wait_for(owld.results)] == [521]
    owld.request("resume")
    assert verdict(owld.drain()[0]) == expected("PRP", 2699)


def test_a_job_too_large_for_a_card_is_not_held_against_the_card(owld):
    owld.use_devices(2)
    owld.configure(retry_interval="0.5s")
    owld.fault("gpu 0", "full")
    owld.start().request("pause", gpu=1)
    owld.add("Factor=397,1,36", 521)
    wait_for(lambda: owld.results() and owld.log().count("out of memory") >= 2)
    owld.request("resume", gpu=1)
    assert "2383" in owld.drain()[0]["factors"]
    assert owld.gpu(0)["failures"] == 0


def test_a_job_that_keeps_crashing_the_process_is_parked(owld):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    owld.fault("gpu 0", "crash")
    owld.place_job("queued", 1, "4999")
    owld.place_job("queued", 2, "2699")
    for _ in range(2):
        owld.owld("--until-done", check=-signal.SIGABRT)
    assert [result["exponent"] for result in wait_for(owld.start().results)] == [2699]
    assert "crashed owld twice" in owld.notices()["parked"]
    owld.fault("gpu 0", None)
    owld.request("resume")
    assert verdict(owld.drain()[0]) == expected("PRP", 4999)


def test_owld_run_gives_up_on_a_failing_gpu(owld):
    owld.configure(retry_interval="0.1s")
    owld.fault("gpu 0", "wrong")
    done = owld.owld("run", "2699", check=1)
    assert not done.stdout
    assert "checks in a row" in done.stderr


def test_a_hung_gpu_loses_its_job_and_cannot_touch_it_on_waking(owld):
    owld.configure(hang_timeout="3s", checkpoint_interval="0.01s")
    owld.fault("gpu 0", "slow")
    start_on_first_of_two(owld, 4999)
    owld.wait_running(0)
    owld.fault("gpu 0", "hang")
    wait_for(lambda: owld.gpu(0)["state"] == "failed")
    assert "hangs" in owld.gpu(0)["reason"]

    def files():
        return {file: file.stat().st_mtime_ns for file in owld.state.glob("running/1/**/*")}

    before = files()
    owld.fault("gpu 0", None)
    wait_for(lambda: "gpu 0" not in owld.thread_names())
    assert files() == before
    owld.request("resume", gpu=1)
    assert [verdict(result) for result in owld.drain()] == [expected("PRP", 4999)]


def test_a_hung_gpu_blocks_neither_requests_nor_a_stop(owld):
    owld.configure(hang_timeout="2s")
    owld.fault("gpu 0", "hang")
    first, _ = owld.start().add(2699, 4999)
    wait_for(lambda: owld.gpu()["job"])
    owld.request("remove", job=first)
    owld.stop()
    owld.fault("gpu 0", None)
    assert [verdict(result) for result in owld.start().drain()] == [expected("PRP", 4999)]


def test_a_stop_does_not_wait_for_a_gpu_with_nothing_to_save(owld):
    owld.fault("gpu 0", "hang")
    owld.start().add(21701)  # which waits for the device as it opens
    wait_for(lambda: owld.gpu()["job"])
    owld.stop()
    assert "no answer" not in owld.log()


def test_a_last_step_that_hangs_on_the_cpu_is_tried_again(owld):
    owld.configure(hang_timeout="2s", retry_interval="0.2s")
    owld.fault("jacobi", "hang")
    owld.start().add("Test=2699")
    wait_for(lambda: "on the CPU, does not end" in owld.log())
    owld.fault("jacobi", None)
    owld.request("resume")  # in case it has hung twice by now
    assert verdict(owld.drain()[0]) == expected("LL", 2699)


def test_a_hung_disk_does_not_block_status(owld):
    owld.fault("disk", None)
    owld.start()
    owld.fault("disk", "hang")
    with owld.connect() as adder:
        adder.sendall(b'{"command":"add","lines":["127"]}\n')
        assert owld.status()["queue"]["jobs"] == 0
        owld.fault("disk", None)
        assert b'"job":1' in adder.recv(1000)


def saved_iteration(checkpoint):
    try:
        return read_record(checkpoint)["state"]["iteration"]
    except FileNotFoundError:
        return 0


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("full", "No space"), ("read-only", "Read-only"), ("fsync", "Input/output")],
)
def test_work_waits_for_a_failing_disk_and_resumes(owld, fault, cause):
    hook, events = owld.record_events()
    owld.configure(hook=hook, retry_interval="0.2s", checkpoint_interval="0.01s")
    owld.fault("gpu 0", "slow")
    owld.start().add(4999)
    # The first may be of iteration 1, which the log does not tell from a fresh start.
    wait_for(lambda: saved_iteration(owld.state / "running/1/checkpoint") >= 10)
    owld.fault("disk", fault)
    owld.fault("gpu 0", None)
    assert cause in wait_for(lambda: owld.status()["disk"]["error"])
    assert cause in owld.notices()["disk"]
    assert cause in owld.request("add", ok=False, lines=["127"])["error"]
    assert wait_for(events)[0]["event"] == "low_disk"

    owld.fault("disk", None)
    assert [verdict(result) for result in owld.drain()] == [expected("PRP", 4999)]
    assert "resumed at" in owld.log()
    wait_for(lambda: owld.status()["healthy"])


def test_a_result_waits_in_memory_for_a_full_disk(owld):
    owld.configure(retry_interval="0.2s", proof_power=0)
    owld.fault("gpu 0", "hang")
    owld.start().add("Test=2699")
    wait_for(lambda: owld.gpu()["job"])
    owld.fault("disk", "full")
    owld.fault("gpu 0", None)
    wait_for(lambda: "cannot save job 1" in owld.log())
    assert not owld.results()
    owld.fault("disk", None)
    assert [verdict(result) for result in owld.drain()] == [expected("LL", 2699)]
    assert owld.log().count("LL M2699: started") == 1


def test_jobs_added_in_bulk_are_stored_all_or_not_at_all(owld):
    lines = list(map(str, primes(1009, 300)))
    owld.fault("disk", None)
    owld.start().request("pause")
    owld.fault("disk", "fsync")
    owld.request("add", ok=False, lines=lines)
    assert not list(owld.state.glob("*/*/job"))
    owld.fault("disk", None)
    owld.add(*lines)
    owld.kill()
    owld.configure(work="tf")
    assert [str(job["exponent"]) for job in owld.start().queue()] == lines


def test_short_writes_are_continued(owld):
    owld.fault("disk", "short")
    owld.start().add(2699)
    assert verdict(owld.drain()[0]) == expected("PRP", 2699)
    owld.owld("verify", owld.state / "finished/1/proof")


def test_damaged_and_newer_files_are_left_alone(owld):
    damaged = owld.place_job("queued", 1, "2699") / "job"
    damaged.write_bytes(damaged.read_bytes().replace(b"2699", b"2693"))
    newer = owld.place_job("queued", 2, "2699", version=2) / "job"
    checkpoint = owld.place_job("running", 3, "2699") / "checkpoint"
    write_record(checkpoint, "checkpoint", {}, version=99)
    result = owld.place_job("finished", 4, "2699") / "job"
    result.write_text("")
    write_record(owld.state / "gpus", "gpus", {}, version=2)
    owld.place_job("queued", 5, "521")
    before = {
        file: file.read_bytes()
        for file in (damaged, newer, checkpoint, result, owld.state / "gpus")
    }

    assert [result["exponent"] for result in wait_for(owld.start().results)] == [521]
    notices = wait_for(lambda: "parked" in owld.notices() and owld.notices())
    assert "checksum" in notices["unreadable-1"]
    assert "newer owld" in notices["unreadable-2"]
    assert "newer owld" in notices["parked"]
    assert "cut short" in notices["unreadable-4"]
    owld.stop()
    assert {file: file.read_bytes() for file in before} == before


@pytest.mark.parametrize("days", [-400, 400])
def test_a_jump_of_the_date_changes_no_schedule(owld, days):
    owld.fault("gpu 0", "slow")
    owld.start().add(19991)
    owld.wait_running()
    owld.fault("clock", days * 86400)
    before = owld.wait_running()["fraction"]
    wait_for(lambda: owld.wait_running()["fraction"] > before)
    status = owld.status()
    assert status["healthy"]
    assert 0 < status["uptime_seconds"] < 3600
    assert 0 < status["queue"]["seconds"] < 3600


def test_a_suspended_process_does_not_blame_its_gpus(owld):
    owld.configure(hang_timeout="3s")
    owld.fault("gpu 0", "hang")
    owld.start().add(2699)
    wait_for(lambda: owld.gpu()["job"])
    owld.process.send_signal(signal.SIGSTOP)
    time.sleep(3.2)
    owld.process.send_signal(signal.SIGCONT)
    owld.request("ack")
    assert owld.gpu()["failures"] == 0


def test_cards_are_known_by_uuid_and_pci_address(owld):
    owld.use_devices(2)
    owld.configure(f"work = prp\n[gpu GPU-{UUID_A.upper()}]\nwork = ll\n")
    for cards, p in [("ab", 521), ("ba", 607)]:
        owld.fault("cards", cards)
        owld.start().add(f"Test={p}")
        owld.drain()
        owld.stop()
        assert f"gpu {cards.index('a')}: LL M{p}" in owld.log()
    assert read_record(owld.state / "gpus")[UUID_A]["speeds"]
    assert not read_record(owld.state / "gpus")[UUID_B]["speeds"]

    assert [gpu["uuid"] for gpu in owld.start("--device", "c2:00.0").status()["gpus"]] == [UUID_A]
    owld.stop()
    owld.start().stop()
    owld.use_devices(1)
    assert "is gone" in owld.start().notices()[f"missing-{UUID_A}"]
    owld.stop()
    owld.configure(devices=f"{UUID_A}, {UUID_B}")
    assert UUID_A in owld.start().notices()["missing"]
    assert owld.gpu()["uuid"] == UUID_B


@pytest.mark.parametrize(("old_pace", "is_slower"), [(1e-6, True), (1e6, False)])
def test_a_new_driver_is_compared_with_the_old(owld, old_pace, is_slower):
    owld.configure(checkpoint_interval="0.01s")
    owld.start().add("Test=9967")
    owld.drain()
    owld.stop()
    gpus = read_record(owld.state / "gpus")
    for gpu in gpus.values():
        speeds = [[kind, size, pace * old_pace] for kind, size, pace in gpu["speeds"]]
        gpu |= {"driver": "0.1", "speeds": speeds}
    write_record(owld.state / "gpus", "gpus", gpus)

    owld.start().add("Test=9973")
    owld.drain()
    assert owld.log().count("as long as with the driver before") == 1
    assert ("driver-0" in owld.notices()) == is_slower
