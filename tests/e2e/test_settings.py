"""Settings from the file, the environment and the command line."""

import json
import subprocess
import tempfile

import pytest
from harness import BUILD


def proof_power(owld, *args):
    state = tempfile.mkdtemp(dir=owld.home)
    (result,) = owld.run("--state-dir", state, *args, "2699")
    return result["proof"]["power"]


def test_the_command_line_outranks_the_environment_and_that_the_file(owld):
    owld.configure(proof_power=1)
    owld.env["OWLD_PROOF_POWER"] = ""
    assert proof_power(owld) == 1
    owld.env["OWLD_PROOF_POWER"] = "2"
    assert proof_power(owld) == 2
    assert proof_power(owld, "--set", "proof_power=4", "--set", "Proof_Power = 3") == 3


def test_they_hold_for_every_gpu_or_for_one_and_outlast_a_reload(owld):
    owld.use_devices(2)
    owld.configure("[gpu 0]\nmemory = 1 GiB\n")
    owld.env["OWLD_WORK"] = "tf"
    owld.start("--set", "work@1=ll").request("reload")
    owld.add(2699, "Test=521", "Factor=397,1,20")
    owld.wait_for_status(lambda status: status["queue"]["jobs"] == status["queue"]["parked"] == 1)
    assert "gpu 1: LL M521" in owld.log()
    assert "gpu 0: TF M397" in owld.log()


def test_owlctl_finds_a_socket_that_the_environment_names(owld):
    owld.socket = owld.home / "elsewhere"
    owld.env["OWLD_SOCKET"] = str(owld.socket)
    owld.start()
    reply = subprocess.check_output([BUILD / "owlctl", "--json", "status"], env=owld.env)
    assert json.loads(reply)["pid"] == owld.process.pid


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("usr=owl", '--set: unknown setting "usr"'),
        ("user", "--set: expected NAME=VALUE"),
        ("memory=8", '--set: memory: "8" is not a size'),
        ("user@1=owl", "--set: user is not set per GPU"),
    ],
)
def test_a_mistake_on_the_command_line_is_named(owld, assignment, message):
    assert message in owld.owld("--set", assignment, check=2).stderr


def test_a_mistake_in_the_environment_is_named(owld):
    owld.env["OWLD_USR"] = "owl"
    assert "OWLD_USR names no setting" in owld.owld("--until-done").stderr
    owld.env["OWLD_MEMORY"] = "8"
    assert 'OWLD_MEMORY: memory: "8" is not a size' in owld.owld(check=2).stderr


def test_a_file_in_utf_16_is_read(owld):
    owld.config.write_text("# Größe\r\nproof_power = 2\r\n", encoding="utf-16")
    assert proof_power(owld) == 2
