"""The hook hears every event, whatever happens to the daemon or to the hook itself."""

import itertools
import json
import os
import shutil
import signal

import pytest
from harness import wait_for

FACTORED = [f"Factor={p},1,20" for p in (397, 419, 431, 443)]


class GatedHook:
    """A hook that notes that it has begun, waits for the gate to open, and notes its event."""

    def __init__(self, owld):
        self.path, self.gate = owld.home / "hook", owld.home / "gate"
        self.pids, self.record = owld.home / "pids", owld.home / "heard"
        self.path.write_text(
            f"#!/bin/sh\necho $$ >>{self.pids}\n"
            f"until [ -e {self.gate} ]; do [ -e {self.path} ] || exit; sleep 0.05; done\n"
            f"cat >>{self.record}\n"
        )
        self.path.chmod(0o755)
        self.pids.touch()
        self.record.touch()

    def begun(self):
        return [int(pid) for pid in self.pids.read_text().split()]

    def heard(self):
        events = map(json.loads, self.record.read_text().splitlines())
        return [(event["event"], event["exponent"]) for event in events]


@pytest.fixture
def hook(owld):
    """The hook is busy with the first of four factors, and a prime has been found since."""
    hook = GatedHook(owld)
    owld.configure(hook=hook.path)
    owld.start()
    for line in [*FACTORED, 521]:
        owld.add(line)
        owld.wait_until_idle()
        wait_for(hook.begun)
    return hook


def test_a_prime_goes_first(owld, hook):
    hook.gate.touch()
    wait_for(lambda: len(hook.heard()) == 5)
    assert [exponent for _, exponent in hook.heard()] == [397, 521, 419, 431, 443]


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM])
def test_events_outlast_the_process(owld, hook, end):
    owld.process.send_signal(end)
    wait_for(lambda: end == signal.SIGKILL or owld.status()["stopping"])
    os.killpg(hook.begun()[0], end)  # as a batch scheduler would
    owld.wait()
    assert hook.heard() == []

    hook.gate.touch()
    owld.start().stop()
    in_order = [("prime", 521)] + [("factor", p) for p in (397, 419, 431, 443)]
    assert hook.heard() == in_order
    owld.start().stop()
    assert hook.heard() == in_order


def test_events_wait_for_a_hook_that_cannot_be_started(owld):
    hook, events = owld.record_events()
    owld.configure(hook=hook, retry_interval="0.2s")
    hook.chmod(0o644)
    owld.start().add(521)
    owld.drain()
    wait_for(lambda: "the hook cannot be run" in owld.log())
    hook.chmod(0o755)
    assert [event["event"] for event in wait_for(events)] == ["prime"]


def test_a_hook_that_fails_is_not_run_again_and_its_words_are_logged(owld):
    hook = owld.home / "hook"
    hook.write_text("#!/bin/sh\necho one\necho two >&2\nexit 3\n")
    hook.chmod(0o755)
    owld.configure(hook=hook)
    owld.start().add(521)
    wait_for(lambda: "exit status 3" in owld.log())
    owld.stop()
    owld.start().stop()
    assert owld.log().count("hook: one\n") == owld.log().count("hook: two\n") == 1


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "No such file"), ("log", "execute"), ("", "execute")]
)
def test_a_reload_refuses_a_hook_that_is_no_program(owld, name, cause):
    owld.start().configure(hook=owld.home / name)
    assert cause in owld.ctl("reload", check=2).stderr
    assert cause in owld.notices()["config"]


def test_a_kill_at_any_write_loses_no_discovery(owld):
    """Each attempt is killed at a later sync of the disk, until one gets through."""
    hook, events = owld.record_events()
    owld.configure(hook=hook, proof_power=0)
    for syncs in itertools.count(1):
        shutil.rmtree(owld.state, ignore_errors=True)
        owld.place_job("queued", 1, "521")
        heard = len(events())
        owld.fault("syncs", syncs)
        got_through = owld.owld("--until-done", check=None).returncode == 0
        owld.fault("syncs", None)
        owld.owld("--until-done")
        assert "prime" in [event["event"] for event in events()[heard:]], syncs
        if got_through:
            break
    assert syncs > 5


def test_it_hears_of_finished_jobs_errors_and_idling_only_if_it_asks(owld):
    hook, events = owld.record_events()
    owld.configure(hook=hook, retry_interval="0.1s")
    owld.fault("gpu 0", "errs")
    owld.start().add(4999)
    owld.drain()
    owld.stop()
    assert events() == []

    owld.configure(hook=hook, retry_interval="0.1s", hook_events="all")
    (job,) = owld.start().add(4993)
    owld.drain()
    wait_for(lambda: len(events()) >= 3 and events()[-1]["event"] == "gpu_idle")
    by_name = {event["event"]: event for event in events()}
    assert sorted(by_name) == ["gpu_error", "gpu_idle", "job_finished"]
    assert by_name["job_finished"]["job"] == job
    assert by_name["job_finished"]["result"]["status"] == "C"
    assert "caught" in by_name["gpu_error"]["reason"]


def test_it_hears_of_a_factor_before_the_end_of_its_job(owld):
    hook, events = owld.record_events()
    owld.configure(hook=hook, hook_events="all")
    owld.start().add("ECM=1,2,1637,-1,457,457,1,16")
    wait_for(lambda: len(events()) >= 2)
    assert [(e["event"], e["job"]) for e in events()[:2]] == [("factor", 1), ("job_finished", 1)]


def test_it_hears_once_of_a_long_outage(owld, server):
    hook, events = owld.record_events()
    owld.join(server, hook=hook, hook_events="outage", retry_interval="0.1s")
    server.stop()
    owld.start()
    assert wait_for(events)[0]["seconds"] >= 6
    uptime = owld.status()["uptime_seconds"]
    owld.wait_for_status(lambda status: status["uptime_seconds"] > uptime + 2)
    assert [event["event"] for event in events()] == ["outage"]


def test_one_command_tests_it(owld):
    assert "there is no hook" in owld.start().ctl("test-hook", check=2).stderr
    hook = owld.home / "hook"
    hook.write_text('#!/bin/sh\necho "$1"; grep -o \'"event":"test"\'\n')
    hook.chmod(0o755)
    owld.configure(hook=hook)
    owld.request("reload")
    assert 'It printed: test "event":"test"' in owld.ctl("test-hook").stdout
    hook.write_text("#!/bin/sh\necho no route >&2; exit 7\n")
    assert "exit status 7; it printed: no route" in owld.ctl("test-hook", check=1).stderr
