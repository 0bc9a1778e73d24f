"""The daemon as a process: its start, its end, systemd and Prometheus."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import urllib.request

import pytest
from harness import BUILD, PATIENCE, ROOT, expected, verdict, wait_for


def test_with_no_configuration_it_says_how_to_give_it_work(owld):
    owld.start()
    assert "owlctl add" in wait_for(lambda: owld.gpu()["reason"])
    assert "owlctl add" in owld.log()
    assert owld.status()["primenet"] is None
    assert "user" in owld.request("sync", ok=False)["error"]


def test_a_misspelt_setting_is_named_with_its_line(owld):
    owld.configure("# mine\nproof_powr = 9\n")
    assert 'owld.conf:2: unknown setting "proof_powr"' in owld.owld(check=2).stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_the_work(owld, number):
    owld.fault("gpu 0", "slow")
    owld.start().add(9973)
    before = owld.wait_running()["fraction"]
    owld.process.send_signal(number)
    assert owld.wait() == 0
    owld.fault("gpu 0", None)
    assert verdict(owld.start().drain()[0]) == expected("PRP", 9973)
    assert float(re.search(r"resumed at ([\d.]+)%", owld.log())[1]) >= round(100 * before, 1)


def test_sighup_reloads(owld):
    owld.start().process.send_signal(signal.SIGHUP)
    wait_for(lambda: "reloaded" in owld.log())


def test_until_done(owld):
    owld.owld("--until-done")
    owld.place_job("queued", 1, "2699")
    owld.owld("--until-done")
    owld.place_job("queued", 2, "Test=2699")
    owld.configure(work="prp")
    assert "1 job cannot be run" in owld.owld("--until-done", check=1).stderr
    assert [verdict(result) for result in owld.start().results()] == [expected("PRP", 2699)]


def test_a_second_daemon_is_refused(owld):
    owld.start()
    assert f"process {owld.process.pid}" in owld.owld(check=1).stderr
    other = owld.owld("--state-dir", owld.home / "other", check=1)
    assert "another owld listens" in other.stderr
    assert owld.status()["pid"] == owld.process.pid
    assert owld.run("127")


def test_a_stale_socket_is_replaced_but_no_other_file(owld):
    owld.start().kill()
    assert owld.socket.exists()
    owld.start().stop()
    owld.socket.write_text("precious")
    assert "not a socket" in owld.owld(check=2).stderr
    assert owld.socket.read_text() == "precious"


def test_readiness_and_the_watchdog(owld):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(owld.home / "notify"))
        systemd.settimeout(PATIENCE)
        owld.env |= {"NOTIFY_SOCKET": str(owld.home / "notify"), "WATCHDOG_USEC": "400000"}
        owld.spawn()
        while systemd.recv(100) != b"READY=1":
            pass
        assert owld.status()["ok"]
        assert [systemd.recv(100) for _ in range(2)] == [b"WATCHDOG=1"] * 2
        owld.process.terminate()
        while systemd.recv(100) != b"STOPPING=1":
            pass
    assert owld.wait() == 0


def test_the_journal_gets_priorities(owld):
    log = owld.log_path.stat()
    owld.env["JOURNAL_STREAM"] = f"{log.st_dev}:{log.st_ino}"
    owld.start().add(127)
    owld.drain()
    owld.stop()
    assert all(re.match(r"<\d>", line) for line in owld.log().splitlines())
    assert "<4>M127 is a probable prime" in owld.log()


def listening_ports(pid):
    sockets = set()
    for fd in os.scandir(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):  # closed meanwhile
            sockets.add(os.readlink(fd.path))
    with open("/proc/net/tcp") as table:
        return [row[1] for row in map(str.split, table) if f"socket:[{row[9]}]" in sockets]


def test_the_metrics_listener_is_off_unless_asked_for(owld):
    assert not listening_ports(owld.start().process.pid)
    owld.stop()
    with socket.socket() as holder:  # keeps the port ours, as it is bound and does not listen
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        owld.configure(metrics_listen=address)
        assert listening_ports(owld.start().process.pid)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}/metrics", timeout=PATIENCE) as page:
        assert b"\nowld_queue_jobs 0\n" in page.read()


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_prometheus_accepts_the_metrics_and_the_alerts(owld):
    owld.fault("gpu 0", "slow")
    owld.start().add(19991)
    owld.wait_running()
    metrics = owld.request("metrics")["text"]
    rules = ROOT / "conf" / "alerts.yml"
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    subprocess.run(["promtool", "check", "rules", rules], check=True)
    for name in re.findall(r"owld_\w+", rules.read_text()):
        assert f"# TYPE {name} " in metrics


def test_the_shipped_configuration_works_with_every_line_uncommented(owld):
    shipped = (ROOT / "conf" / "owld.conf").read_text()
    owld.configure(re.sub(r"(?m)^#(?=\w)", "", shipped))
    assert owld.start().status()["healthy"]


def test_the_slurm_example_survives_preemption(owld, server):
    for p in (9967, 9973):
        server.ledger.offer(150, 150, p, sf=60, saved=0)
    owld.join(server, preference="first-test", cert_percent=0).fault("gpu 0", "slow")
    owld.env |= {"HOME": str(owld.home), "PATH": f"{BUILD}:{owld.env['PATH']}"}
    script = ROOT / "conf" / "slurm.sh"
    with owld.log_path.open("ab") as log:
        owld.process = subprocess.Popen([script], env=owld.env, stderr=log)
    wait_for(lambda: "2 jobs waiting" in owld.log())
    owld.process.terminate()
    assert owld.wait() == 0

    owld.fault("gpu 0", None)
    owld.env["SLURM_RESTART_COUNT"] = "1"
    subprocess.run([script], env=owld.env, check=True, timeout=PATIENCE)
    assert len(server.ledger.in_state("reported")) == 2
