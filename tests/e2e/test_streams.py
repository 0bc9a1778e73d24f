"""The daemon's log, its standard streams and its socket, when nobody looks after them."""

import fcntl
import os
import shutil
import stat
import subprocess
import threading

import pytest
from harness import BUILD, PATIENCE, expected, verdict, wait_for


def wait_until_up(owld):
    owld.wait_for_status(lambda status: status["gpus"])


@pytest.fixture
def full_pipe():
    """The two ends of a pipe that has no room left."""
    reader, writer = os.pipe()
    os.write(writer, b"\n" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
    with open(reader, "rb") as reading, open(writer, "wb") as writing:
        yield reading, writing


def test_a_log_that_nobody_reads_stops_nothing(owld, full_pipe):
    hook = owld.home / "hook"
    hook.write_text(f"#!/bin/sh\necho told\ntouch {owld.home}/told\n")
    hook.chmod(0o755)
    owld.configure(hook=hook)
    owld.spawn(stderr=full_pipe[1])
    wait_until_up(owld)
    owld.add(2699, 521)
    assert [verdict(result) for result in owld.drain()] == [expected("PRP", 2699), ("P", None)]
    wait_for((owld.home / "told").exists)
    owld.process.terminate()
    assert owld.wait() == 0


@pytest.mark.parametrize("blocking", [True, False])
def test_dropped_lines_are_counted(owld, full_pipe, blocking):
    reading, writing = full_pipe
    os.set_blocking(writing.fileno(), blocking)
    owld.spawn(stderr=writing)
    writing.close()
    wait_until_up(owld)

    # Each bad reload logs a line of about 500 bytes.
    reloads = 0
    while not owld.status()["log_lines_dropped"]:
        for _ in range(100):
            owld.configure(hook=f"{reloads}{'x' * 500}")
            owld.request("reload", ok=False)
            reloads += 1
    dropped = owld.status()["log_lines_dropped"]
    assert f"owld_log_dropped_lines_total {dropped}\n" in owld.request("metrics")["text"]

    lines = []
    reader = threading.Thread(target=lambda: lines.extend(reading), daemon=True)
    reader.start()
    wait_for(lambda: any(f"dropped {dropped} lines".encode() in line for line in lines))
    owld.stop()
    reader.join(PATIENCE)
    assert sum(b"not reloaded" in line for line in lines) == reloads - dropped


def test_a_log_whose_reader_has_gone_stops_nothing(owld):
    owld.spawn(stderr=subprocess.PIPE).stderr.close()
    wait_until_up(owld)
    owld.add(2699)
    assert verdict(owld.drain()[0]) == expected("PRP", 2699)
    assert owld.status()["log_lines_dropped"] > 0
    owld.stop()


@pytest.mark.parametrize("closing", ["<&- >&- 2>&-", "<&-", ">&-", "2>&-"])
def test_it_runs_with_its_standard_streams_closed(owld, closing):
    owld.process = subprocess.Popen(
        ["sh", "-c", f'exec "$0" {closing}', BUILD / "owld"], env=owld.env
    )
    wait_until_up(owld)
    owld.add(2699)
    assert verdict(owld.drain()[0]) == expected("PRP", 2699)
    owld.process.terminate()
    assert owld.wait() == 0


def test_a_result_that_cannot_be_printed_is_a_failure(owld):
    command = ["sh", "-c", 'exec "$0" run 2699 >&-', BUILD / "owld"]
    assert subprocess.run(command, env=owld.env, timeout=PATIENCE, check=False).returncode == 1
    assert verdict(owld.run("2699")[0]) == expected("PRP", 2699)


def test_a_deleted_socket_is_made_again(owld):
    owld.start()
    for delete in (owld.socket.unlink, lambda: shutil.rmtree(owld.home / "run")):
        delete()
        wait_until_up(owld)
        assert stat.filemode(owld.socket.stat().st_mode) == "srw-rw----"
    owld.stop()
    assert not owld.socket.exists()


def test_a_file_in_the_place_of_the_socket_is_left_alone(owld):
    owld.start()
    (owld.home / "file").write_text("precious")
    (owld.home / "file").rename(owld.socket)
    wait_for(lambda: "cannot be made again" in owld.log())
    owld.process.terminate()
    assert owld.wait() == 0
    assert owld.socket.read_text() == "precious"
