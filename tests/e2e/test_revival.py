"""Cards that come late, and cards that only a new process can bring back."""

import contextlib
import socket
import time

import pytest
from harness import ROOT, expected, verdict, wait_for

UUID_A, UUID_B = ("-".join(letter * n for n in (8, 4, 4, 4, 12)) for letter in "ab")


def cards_of(status):
    return [gpu["uuid"] or "cpu" for gpu in status["gpus"]]


def wait_for_cards(owld, *cards):
    return owld.wait_for_status(lambda status: cards_of(status) == list(cards))


def wait_for_verdicts(owld):
    owld.wait_for_status(lambda status: status["queue"]["jobs"] == 0)
    return [verdict(result) for result in owld.results()]


def restarts(owld):
    return owld.log().count("and restarting")


def plug(owld, cards):
    """What a new process will find: see `cards` in faults.c."""
    owld.use_devices(len(cards))
    owld.fault("cards", cards)


@pytest.mark.parametrize(
    ("cards", "setting", "options"),
    [("-.", UUID_A, []), ("--", "c1:00.0", []), ("-.", "", ["--device", UUID_A])],
)
def test_a_named_card_is_waited_for(owld, cards, setting, options):
    plug(owld, cards)
    owld.configure(devices=setting)
    owld.spawn(*options)
    status = owld.wait_for_status(lambda status: "missing" in owld.notices())
    assert not status["gpus"] and not status["healthy"]
    owld.add(2699)
    plug(owld, "a.")
    wait_for_cards(owld, UUID_A)
    assert wait_for_verdicts(owld) == [expected("PRP", 2699)]
    assert "missing" not in owld.notices()


def test_what_cannot_name_a_card_is_not_waited_for(owld):
    assert "no number, PCI address or UUID" in owld.owld("--device", "rtx", check=2).stderr


@pytest.mark.parametrize("setting", ["", "0"])
def test_the_cpu_does_not_stand_in_for_a_card_that_was_here(owld, setting):
    plug(owld, "a.")
    owld.configure(devices=setting)
    owld.start().stop()
    plug(owld, "-.")
    for _ in range(2):
        owld.spawn()
        assert not owld.wait_for_status(lambda _: f"missing-{UUID_A}" in owld.notices())["gpus"]
        owld.stop()

    owld.spawn()
    owld.wait_for_status(lambda _: f"missing-{UUID_A}" in owld.notices())
    plug(owld, "a.")
    wait_for_cards(owld, UUID_A)
    owld.stop()

    plug(owld, "-.")
    owld.spawn()
    owld.wait_for_status(lambda _: f"missing-{UUID_A}" in owld.notices())
    owld.request("ack")
    wait_for_cards(owld, "cpu")


def test_on_a_first_start_the_cpu_works_only_until_a_card_comes(owld):
    plug(owld, "-.")
    owld.configure(retry_interval="1s")
    assert cards_of(owld.start().status()) == ["cpu"]
    plug(owld, "a.")
    wait_for_cards(owld, UUID_A)


def test_late_cards_join_without_loss_of_work_or_of_a_pause(owld):
    plug(owld, "ab--")
    owld.configure(devices="c1:00.0 c2:00.0 c3:00.0 c4:00.0")
    owld.fault("gpu 0", "slow")
    owld.start().request("pause", gpu=1)
    owld.add(99991)
    before = owld.wait_running()["iteration"]
    for cards, count in [("abc-", 3), ("abcd", 4)]:
        plug(owld, cards)
        status = owld.wait_for_status(lambda status, count=count: len(status["gpus"]) == count)
    assert status["gpus"][1]["state"] == "paused"
    assert restarts(owld) == 2
    status = owld.wait_for_status(lambda now: any(gpu["job"] for gpu in now["gpus"]))
    assert wait_for(lambda: owld.queue()[0]["fraction"]) >= before / 99991


def test_a_hung_card_comes_back_in_a_new_process_and_systemd_sees_no_stop(owld):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(owld.home / "notify"))
        systemd.setblocking(False)
        owld.env["NOTIFY_SOCKET"] = str(owld.home / "notify")
        owld.configure(hang_timeout="3s", retry_interval="4s")
        owld.fault("gpu 0", "stuck")
        owld.start().add(2699)
        wait_for(lambda: "it hangs" in owld.log())
        owld.fault("gpu 0", None)
        wait_for(lambda: owld.log().count("control socket") == 2)
        assert wait_for_verdicts(owld) == [expected("PRP", 2699)]
        assert owld.thread_names().count("gpu 0") == 1
        assert owld.status()["pid"] == owld.process.pid

        messages = set()
        with contextlib.suppress(BlockingIOError):
            while True:
                messages.add(systemd.recv(100))
        assert messages == {b"READY=1"}


def poison(owld):
    owld.fault("gpu 0", "poisoned")
    owld.start().add("Factor=397,1,36")
    owld.wait_for_status(lambda status: status["gpus"][0]["failures"])


def test_a_poisoned_driver_is_left_behind(owld):
    hook, events = owld.record_events()
    owld.configure(retry_interval="0.1s", hook=hook)
    poison(owld)
    owld.fault("gpu 0", None)
    owld.wait_for_status(lambda status: status["queue"]["jobs"] == 0)
    assert "2383" in owld.results()[0]["factors"]
    assert restarts(owld) == 1
    owld.stop()
    assert [event["event"] for event in events()] == ["gpu_failed", "factor"]


def test_restarts_that_do_not_help_do_not_loop(owld):
    owld.configure(retry_interval="0.1s")
    began = time.monotonic()
    poison(owld)
    owld.wait_for_status(lambda status: status["gpus"] and status["gpus"][0]["failures"] >= 8)
    # After the first, they are at least 1 s, 10 s and 100 s apart.
    allowed = 1 + sum(time.monotonic() - began > seconds for seconds in (1, 11, 111))
    assert 1 <= restarts(owld) <= allowed


def test_it_does_not_restart_into_a_broken_configuration(owld):
    plug(owld, "a-")
    owld.configure(devices=f"{UUID_A} {UUID_B}")
    owld.start().configure(devcies=f"{UUID_A} {UUID_B}")
    plug(owld, "ab")
    assert "devcies" in wait_for(lambda: owld.notices().get("restart"))
    owld.configure(devices=f"{UUID_A} {UUID_B}")
    wait_for_cards(owld, UUID_A, UUID_B)


def test_it_does_not_restart_while_a_thread_cannot_end(owld):
    owld.configure(hang_timeout="2s", retry_interval="4s")
    owld.fault("gpu 0", "pinned")
    try:
        owld.start().add(2699)
        assert "reboot" in wait_for(lambda: owld.notices().get("restart"))
        assert restarts(owld) == 0
    finally:
        owld.fault("gpu 0", None)


def test_a_signal_during_a_restart_ends_the_daemon(owld):
    plug(owld, "a-")
    owld.configure(devices=f"{UUID_A} {UUID_B}")
    owld.fault("gpu 0", "slow")
    owld.start().add(19991)
    owld.wait_running()
    owld.fault("disk", "hang")  # which holds the restart up
    plug(owld, "ab")
    wait_for(lambda: restarts(owld))
    owld.process.terminate()
    wait_for(lambda: "and stopping" in owld.log())
    owld.fault("disk", None)
    assert owld.wait() == 0


def test_fp64_on_a_card_without_it_is_a_mistake_in_the_configuration(owld):
    owld.fault("fp64", "none")
    owld.start().configure(transform="fp64")
    assert "has no FP64" in owld.ctl("reload", check=2).stderr
    owld.stop()
    assert "has no FP64" in owld.owld(check=2).stderr
    assert "has no FP64" in owld.owld("run", "Factor=397,1,36", check=2).stderr


def test_the_unit_starts_after_the_fabric_manager():
    unit = (ROOT / "systemd" / "owld.service").read_text().splitlines()
    assert any(line.startswith("After=") and "nvidia-fabricmanager" in line for line in unit)


def test_a_budget_runs_on_through_a_restart(owld):
    plug(owld, "a-")
    owld.configure(devices=f"{UUID_A} {UUID_B}", time_budget="1d", job_budget=3)
    owld.start().add(2699)
    before = owld.wait_for_status(lambda status: status["budget_jobs"] == 2)
    plug(owld, "ab")
    after = wait_for_cards(owld, UUID_A, UUID_B)
    assert restarts(owld) == 1
    assert after["budget_jobs"] == 2
    assert after["budget_seconds"] + after["uptime_seconds"] <= before["budget_seconds"]
