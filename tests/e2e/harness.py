"""Starts owld and owlctl for a test, with all their files in one temporary folder."""

import contextlib
import hashlib
import json
import os
import re
import socket
import subprocess
import time
import zlib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OWLD_BUILD", ROOT / "build")).resolve()
PATIENCE = int(os.environ.get("OWLD_PATIENCE", "120"))
"""Seconds to wait for what should take a moment: the machine may be heavily loaded."""


def shared(name):
    """The path of a file of the reference data; the test is skipped without it."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is absent")
    return path


def wait_for(condition, timeout=PATIENCE):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def primes(start, count):
    found = []
    while len(found) < count:
        if all(start % d for d in range(2, int(start**0.5) + 1)):
            found.append(start)
        start += 1
    return found


def expected(kind, p):
    """The status and res64 of a "PRP" or "LL" test, by Python's own arithmetic."""
    m = (1 << p) - 1
    x, minus, squarings = (4, 2, p - 2) if kind == "LL" else (3, 0, p)
    for _ in range(squarings):
        x = x * x - minus + m
        x = (x & m) + (x >> p)
        x = (x & m) + (x >> p)
    x = x % m if kind == "LL" else x * pow(9, -1, m) % m
    return ("P", None) if x == (kind != "LL") else ("C", f"{x % 2**64:016X}")


def verdict(result):
    """The same pair, from a result line."""
    return result["status"], result["res64"].upper() if result["status"] == "C" else None


def read_record(path):
    return json.loads(Path(path).read_bytes().split(b"\n")[1])


def write_record(path, kind, fields, version=1):
    text = f"owld {kind} {version}\n{json.dumps(fields)}\n".encode()
    Path(path).write_bytes(text + b"%08x\n" % zlib.crc32(text))


class Owld:
    """One installation: a configuration, a state directory, a socket and at most one daemon."""

    def __init__(self, home, cache):
        self.home = Path(home)
        self.state = self.home / "state" / "owld"
        self.socket = self.home / "run" / "owld" / "owld.sock"
        self.config = self.home / "config" / "owld" / "owld.conf"
        self.log_path = self.home / "log"
        self.process = None
        inherited = re.compile(
            r"(?i).*_proxy|.*_DIRECTORY|NOTIFY_SOCKET|WATCHDOG_.*|JOURNAL_STREAM|OWLD_.*"
        )
        self.env = {
            name: text for name, text in os.environ.items() if not inherited.fullmatch(name)
        }
        self.env |= {f"XDG_{n.upper()}_HOME": str(self.home / n) for n in ("state", "config")}
        self.env |= {"XDG_RUNTIME_DIR": str(self.home / "run"), "XDG_CACHE_HOME": str(cache)}
        # Only PoCL is seen, so that the tests do the same on a machine with GPUs.
        self.env["OCL_ICD_VENDORS"] = "/etc/OpenCL/vendors/pocl.icd"
        self.config.parent.mkdir(parents=True)
        self.log_path.touch()
        self.use_devices(1)

    def use_devices(self, count):
        self.env["POCL_DEVICES"] = " ".join(["pthread"] * count)

    def fault(self, name, value):
        """Sets a fault of faults.c, or clears it with None. The first call precedes the start."""
        switches = self.home / "faults"
        switches.mkdir(exist_ok=True)
        self.env["LD_PRELOAD"] = str(BUILD / "tests" / "libfaults.so")
        self.env["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        self.env |= {"FAULTS": str(switches), "FAULTS_UNDER": str(self.state.resolve())}
        if value is None:
            (switches / name).unlink(missing_ok=True)
        else:
            (switches / "new").symlink_to(str(value))
            (switches / "new").rename(switches / name)

    def fit_sensors(self, cards, **readings):
        """Makes these `cards` of faults.c, with the readings of nvml.c."""
        self.use_devices(len(cards))
        self.env["LD_LIBRARY_PATH"] = str(BUILD / "tests" / "nvml")
        for name, value in {"cards": cards, **readings}.items():
            self.fault(name, value)
        return self

    def configure(self, text="", **settings):
        """Writes the configuration: the settings, and then `text`."""
        self.config.write_text("".join(f"{k} = {v}\n" for k, v in settings.items()) + text)

    def join(self, server, text="", **settings):
        """Configures a PrimeNet user, with all traffic going to the test server."""
        defaults = {"user": "tawny", "preference": "first-test", "cert_percent": 0}
        self.configure(text, **defaults | server.settings() | settings)
        return self

    def spawn(self, *args, **popen):
        """Starts owld, with its standard error in the log, and does not wait for it."""
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [BUILD / "owld", *map(str, args)], env=self.env, **{"stderr": log} | popen
            )
        return self.process

    def start(self, *args):
        """Starts the daemon, and waits until it has its GPUs or has ended."""
        self.spawn(*args)

        def is_up():
            try:
                return self.process.poll() is not None or self.status()["gpus"]
            except OSError:
                return False

        wait_for(is_up)
        return self

    def wait(self, timeout=PATIENCE):
        return self.process.wait(timeout)

    def stop(self):
        self.request("stop")
        assert self.wait() == 0

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def _command(self, program, args, check, stdin):
        done = subprocess.run(
            [BUILD / program, *map(str, args)],
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=5 * PATIENCE,
            check=False,
        )
        assert check is None or done.returncode == check, done.stdout + done.stderr
        return done

    def owld(self, *args, check=0, stdin=""):
        """Runs a command to its end. `check` is the exit status to expect, or None."""
        return self._command("owld", args, check, stdin)

    def ctl(self, *args, check=0, stdin=""):
        """The same for owlctl, which is always given this installation's socket."""
        return self._command("owlctl", ("--socket", self.socket, *args), check, stdin)

    def run(self, *args):
        """The results of `owld run`."""
        return [json.loads(line) for line in self.owld("run", *args).stdout.splitlines()]

    def connect(self):
        client = socket.socket(socket.AF_UNIX)
        client.settimeout(PATIENCE)
        try:
            client.connect(str(self.socket))
        except OSError:
            client.close()
            raise
        return client

    def request(self, command, ok=True, **fields):
        with self.connect() as client, client.makefile("rb") as replies:
            client.sendall(json.dumps({"command": command} | fields).encode() + b"\n")
            if not (line := replies.readline()):
                raise ConnectionResetError
        reply = json.loads(line)
        assert reply["ok"] == ok, reply
        return reply

    def _pages(self, command, key, **fields):
        reply = self.request(command, **fields)
        items = reply[key]
        while "next" in reply:
            reply = self.request(command, **fields | {"from": reply["next"]})
            items += reply[key]
        return items

    def add(self, *lines):
        """Returns the jobs' numbers."""
        answers = []
        for at in range(0, len(lines), 1000):
            answers += self.request("add", lines=list(map(str, lines[at : at + 1000])))["lines"]
        assert all("job" in answer for answer in answers), answers
        return [answer["job"] for answer in answers]

    def status(self):
        return self.request("status")

    def wait_for_status(self, condition=lambda status: True):
        """Returns the first status that meets the condition. The daemon may be away meanwhile."""

        def status_if_met():
            assert self.process.poll() is None, "owld has ended"
            try:
                status = self.status()
            except (FileNotFoundError, ConnectionError):
                return None
            return condition(status) and status

        return wait_for(status_if_met)

    def gpu(self, index=0):
        return self.status()["gpus"][index]

    def wait_running(self, index=0):
        """Waits until the GPU has made progress on a job, and returns that job."""
        return wait_for(lambda: (job := self.gpu(index)["job"]) and job["fraction"] and job)

    def record_events(self):
        """Writes a hook. Returns its path, and a function that lists what it has been given."""
        hook, events = self.home / "a hook; with $(odd) characters", self.home / "events"
        hook.write_text(f"#!/bin/sh\ncat >>{events}\n")
        hook.chmod(0o755)
        events.touch()
        return hook, lambda: [json.loads(line) for line in events.read_text().splitlines()]

    def queue(self):
        return self._pages("queue", "jobs")

    def results(self, unsent=False):
        return self._pages("results", "results", unsent=unsent)

    def wait_until_idle(self, timeout=PATIENCE):
        wait_for(lambda: self.status()["queue"]["jobs"] == 0, timeout)

    def drain(self):
        """Waits for the queue to empty, and returns all results."""
        self.wait_until_idle()
        return self.results()

    def is_delivered(self):
        status = self.status()
        return status["queue"]["jobs"] == status["outbox"]["jobs"] == 0

    def urge(self, condition):
        """Waits for the condition, and spares the daemon its back-off."""
        return wait_for(lambda: condition() or (self.ctl("sync", check=None) and condition()))

    def notices(self):
        return {notice["key"]: notice["text"] for notice in self.status()["notices"]}

    def thread_names(self):
        names = []
        for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
            with contextlib.suppress(OSError):
                names.append((thread / "comm").read_text().strip())
        return names

    def _log_is_being_written(self):
        with contextlib.suppress(OSError):
            for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
                if re.search(r" \(log\) [RD] ", (thread / "stat").read_text()):
                    return True
        return False

    def log(self):
        """All that has been logged so far, which a thread of the daemon writes."""
        wait_for(lambda: not self.process or not self._log_is_being_written())
        return self.log_path.read_text(errors="replace")

    def place_job(self, place, number, line, version=1, **fields):
        """Writes a job into the state directory, as a daemon would have left it."""
        folder = self.state / place / str(number)
        folder.mkdir(parents=True)
        defaults = {"gpu": -1, "held": False, "proof_power": -1, "accepted": 0, "has_proof": False}
        write_record(
            folder / "job", "job", defaults | {"finished": 0, "line": line} | fields, version
        )
        return folder

    def place_proof(self, data, md5=None, exponent=1277):
        """Leaves a finished test in the outbox, with any bytes for its proof."""
        result = {"status": "C", "exponent": exponent, "worktype": "PRP-3", "res64": "1" * 16}
        result |= {"residue-type": 1, "program": {"name": "owld", "version": "0"}}
        result |= {"timestamp": "2027-01-02 03:04:05", "user": "tawny"}
        result |= {"res2048": "1" * 512, "shift-count": 0, "fft-length": 64}
        result |= {"error-code": "00000000", "errors": {"gerbicz": 0}}
        result["proof"] = {"power": 3, "md5": md5 or hashlib.md5(data).hexdigest()}
        job = {"results": [result], "has_proof": True, "finished": 1}
        proof = self.place_job("finished", 1, f"PRP=N/A,1,2,{exponent},-1", **job) / "proof"
        proof.write_bytes(data)
        return proof
