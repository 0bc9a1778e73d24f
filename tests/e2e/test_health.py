"""The first line of `owlctl status` says that all is well only when it is."""

import socket

import pytest
from harness import wait_for

ASSIGNED = f"PRP={'A' * 32},1,2,2699,-1,60,0"


def headline(owld):
    return owld.ctl("status").stdout.splitlines()[0]


def assert_needs_attention(owld, key):
    """Returns the text of the condition, which no acknowledgement clears."""
    text = wait_for(lambda: owld.notices().get(key))
    owld.request("ack")
    assert key in owld.notices()
    assert not owld.status()["healthy"]
    assert "needs attention" in headline(owld)
    assert "owlctl ack" not in owld.ctl("status").stdout
    return text


def start_working(owld):
    owld.fault("gpu 0", "slow")
    owld.start().add(19991)
    owld.wait_running()


def test_all_is_well_only_while_work_is_done(owld):
    start_working(owld)
    assert "1 of 1 CPU device working, all is well (up" in headline(owld)
    owld.request("pause")
    assert "0 of 1 CPU device working, 1 paused (up" in headline(owld)
    owld.ctl("remove", 1)
    owld.request("resume")
    wait_for(lambda: "0 of 1 CPU device working, 1 idle (up" in headline(owld))


def test_a_server_that_was_never_reached(owld, server):
    owld.join(server)
    server.stop()
    owld.start()
    assert "all is well" not in headline(owld)
    assert "has not been reached" in assert_needs_attention(owld, "contact")
    server.start()
    owld.request("sync")
    assert "contact" not in owld.notices()


def test_a_server_that_never_answers(owld, server):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"http://127.0.0.1:{mute.getsockname()[1]}/"
        owld.join(server, primenet_url=url, retry_interval="1s").start()
        assert "all is well" not in headline(owld)
        assert "has not answered" in assert_needs_attention(owld, "contact")


def test_a_card_that_gets_no_work(owld, server):
    owld.join(server, retry_interval="0.1s").start()
    assert "No work has come for 1 GPU" in assert_needs_attention(owld, "idle")


def test_a_card_that_has_fallen_silent(owld):
    owld.configure(hang_timeout="30s")
    start_working(owld)
    owld.fault("gpu 0", "hang")
    assert "no answer" in assert_needs_attention(owld, "silent-0")


def test_assigned_work_that_cannot_be_reported(owld):
    owld.start().add(ASSIGNED)
    assert "`user`" in assert_needs_attention(owld, "unsent")


def test_a_result_that_has_waited_long(owld, server):
    owld.place_proof(bytes(1000))
    owld.join(server)
    server.stop()
    owld.start()
    assert "1 job not yet reported" in assert_needs_attention(owld, "unsent")


def test_a_held_job(owld):
    owld.place_job("queued", 1, "2699", objection="somebody else has it")
    owld.start()
    assert "PRP M2699: somebody else has it" in assert_needs_attention(owld, "held")
    assert "1 job, 1 held" in owld.ctl("status").stdout


def test_a_refused_result(owld, server):
    server.inject("ar", 40)
    owld.place_proof(bytes(1000))
    owld.join(server).start()
    assert "1 job" in assert_needs_attention(owld, "refused")


@pytest.mark.parametrize("at_start", [True, False])
def test_a_section_for_no_card(owld, at_start):
    section = "[gpu c1:00.0]\nwork = tf\n"
    owld.configure(section if at_start else "")
    owld.start().configure(section)
    if not at_start:
        owld.request("reload")
    assert "[gpu c1:00.0]" in assert_needs_attention(owld, "section-c1:00.0")
    owld.configure()
    owld.request("reload")
    assert owld.status()["healthy"]


def test_a_hook_that_has_gone(owld):
    hook, _ = owld.record_events()
    owld.configure(hook=hook, retry_interval="0.2s")
    owld.start()
    hook.unlink()
    assert "No such file" in assert_needs_attention(owld, "hook")
    owld.record_events()
    wait_for(lambda: owld.status()["healthy"])


def test_a_prime_is_in_the_first_line(owld):
    owld.start().add(521)
    owld.drain()
    assert "PRIME FOUND" in headline(owld)


def test_results_made_offline_matter_once_there_is_a_user(owld, server):
    owld.start().add("Test=2699")
    wait_for(lambda: owld.status()["outbox"]["withheld"])
    assert owld.status()["healthy"]
    owld.join(server).request("reload")
    assert "1 job" in assert_needs_attention(owld, "withheld")
    owld.ctl("mark-sent", "--all")
    wait_for(lambda: "withheld" not in owld.notices())


def test_a_node_that_has_left_says_so(owld, server):
    owld.join(server).start().ctl("leave")
    wait_for(lambda: ", has left (up" in headline(owld))
