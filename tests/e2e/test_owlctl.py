"""What owlctl prints, and its exit statuses."""

import json
import socket
import subprocess
import threading

import pytest
from harness import BUILD, primes, shared, wait_for

COMMANDS = "status add queue remove results pause resume stop reload sync import metrics ack"


def serve_once(owld, reply):
    """Stands in for the daemon, for one request."""
    owld.socket.parent.mkdir(parents=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(owld.socket))
    listener.listen()

    def answer():
        with listener, listener.accept()[0] as client:
            client.recv(4096)
            client.sendall(reply)

    threading.Thread(target=answer, daemon=True).start()


def gpu(number, state, errors=0, **fields):
    name = "NVIDIA GeForce RTX 4090"
    return {
        "number": number,
        "name": name,
        "is_gpu": True,
        "state": state,
        "errors": errors,
    } | fields


def test_status_answers_is_all_well_first(owld):
    prp = {"work": "PRP M147800021", "fraction": 0.6249, "eta_seconds": 11280}
    tf = {"work": "TF M147704849 76-77", "fraction": 0.4101, "eta_seconds": 430}
    failure = {"pci": "c1:00.0", "state_seconds": 850, "reason": "3 checks in a row failed"}
    status = {
        "ok": True,
        "host": "farm7",
        "uptime_seconds": 1051300,
        "healthy": False,
        "gpus": [
            gpu(0, "running", job=prp | {"us_per_iteration": 203.2}),
            gpu(1, "running", job=tf | {"ghz_days_per_day": 11800}, name="A name too long to fit"),
            gpu(2, "failed", 3, **failure),
        ],
        "notices": [{"age_seconds": 5, "text": "The server said:\x1b[2J no. " + "word " * 12}],
        "primenet": {"summary": "last contact 6m ago"},
        "queue": {"jobs": 9, "seconds": 184000},
        "disk": {"free": 412 * 2**30, "reserved": 38 * 2**30},
    }
    serve_once(owld, json.dumps(status).encode() + b"\n")
    assert owld.ctl("status").stdout.splitlines() == [
        "farm7: 2 of 3 GPUs working, 1 needs attention (up 12d 4h)",
        "",
        "GPU  DEVICE     STATE    WORK                  DONE         SPEED    ETA  ERRORS",
        "0    RTX 4090   running  PRP M147800021       62.4%     203 us/it  3h08m       0",
        "1    A name to  running  TF M147704849 76-77  41.0%  11800 GHzd/d     7m       0",
        "2    RTX 4090   FAILED   -                        -             -      -       3",
        "",
        "GPU 2 (PCI c1:00.0) failed 14m ago: 3 checks in a row failed",
        "  Check its clocks and cooling, then run: owlctl resume 2",
        "5s ago: The server said: [2J no. word word word word word word word word word",
        "  word word word",
        "  To clear these notices: owlctl ack",
        "",
        "PrimeNet  last contact 6m ago",
        "Queue     9 jobs, about 2d 3h",
        "Disk      412 GiB free, 38 GiB reserved for proofs and checkpoints",
    ]


def test_a_daemon_that_is_absent_or_dies_is_a_failure_with_a_reason(owld):
    assert "owld is not running" in owld.ctl("status", check=1).stderr
    assert json.loads(owld.ctl("queue", "--json", check=1).stdout)["ok"] is False
    serve_once(owld, b'{"ok":tr')
    assert "without an answer" in owld.ctl("results", check=1).stderr


@pytest.mark.parametrize(
    "args", ["", "stauts", "status 1", "remove", "add", "add 127 --file x", "queue --watch"]
)
def test_bad_usage_exits_with_2(owld, args):
    assert "try --help" in owld.ctl(*args.split(), check=2).stderr


def test_each_command_has_help(owld):
    for command in COMMANDS.split():
        assert f"Usage: owlctl {command}" in owld.ctl(command, "--help").stdout


def test_it_finds_the_users_own_daemon(owld):
    owld.start()
    status = json.loads(
        subprocess.check_output([BUILD / "owlctl", "status", "--json"], env=owld.env)
    )
    assert status["pid"] == owld.process.pid


def test_a_session(owld):
    owld.start()
    assert owld.ctl("pause", 0).stdout == "Paused GPU 0\n"
    done = owld.ctl("add", 127, 128, "Test=521", 607, check=2)
    assert done.stdout.splitlines()[1] == "Added job 2, LL M521"
    assert done.stderr == "line 2: exponent 128 is not prime\n"
    assert [row.split()[:5] for row in owld.ctl("queue").stdout.splitlines()[1:3]] == [
        ["1", "queued", "-", "PRP", "M127"],
        ["2", "queued", "-", "LL", "M521"],
    ]
    assert owld.ctl("remove", "M607").stdout == "Removed job 3, PRP M607\n"
    owld.ctl("remove", 3, check=2)
    assert owld.ctl("resume").stdout == "Resumed GPU 0\n"

    results = owld.drain()
    assert [json.loads(line) for line in owld.ctl("results").stdout.splitlines()] == results
    assert json.loads(owld.ctl("results", "--unsent", "--json").stdout)["results"] == results
    assert json.loads(owld.ctl("--json", "queue").stdout) == {"ok": True, "jobs": []}
    assert "# TYPE owld_" in owld.ctl("metrics").stdout
    assert owld.ctl("ack").stdout.startswith("Cleared")
    assert owld.ctl("reload").stdout == "Reloaded the configuration\n"
    owld.ctl("stop", "--after-job")
    assert owld.wait() == 0


def test_a_long_file_goes_in_order_and_its_bad_lines_are_numbered(owld):
    exponents = primes(100, 2100)
    lines = [f"Test={p}" for p in exponents]
    lines[1500:1500] = ["# a comment", "ECM=1,2,128,1,50000", "Test=9"]
    owld.start().request("pause")
    done = owld.ctl("add", "--file", "-", stdin="\r\n".join(lines), check=2)
    assert [line.split(": ")[0] for line in done.stderr.splitlines()] == [
        "standard input:1502",
        "standard input:1503",
    ]
    assert [
        job["exponent"] for job in json.loads(owld.ctl("queue", "--json").stdout)["jobs"]
    ] == exponents


def test_the_reference_file_is_taken_but_for_what_is_declined_by_name(owld):
    path = shared("worktodo/ordinary.txt")
    owld.start().request("pause")
    lines = json.loads(owld.ctl("add", "--file", path, "--json", check=2).stdout)["lines"]
    refused = {line["line"]: line["error"] for line in lines if "error" in line}
    assert sorted(refused) == [58]
    assert "base" in refused[58]
    assert len(owld.queue()) == len(lines) - len(refused)


def test_watching_outlasts_the_daemon(owld, tmp_path):
    owld.start()
    output = tmp_path / "output"
    command = [BUILD / "owlctl", "--socket", owld.socket, "status", "--watch"]
    with output.open("w") as file, subprocess.Popen(command, stdout=file, env=owld.env) as watcher:
        try:
            wait_for(lambda: "1 idle" in output.read_text())
            owld.stop()
            wait_for(lambda: "is not running" in output.read_text())
        finally:
            watcher.terminate()
