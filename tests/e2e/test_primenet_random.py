"""An operator, a server and a power supply that all act at random, on jobs that share exponents and
ids. OWLD_SEEDS=0-50 in the environment chooses other seeds than the usual few."""

import collections
import contextlib
import itertools
import json
import os
import random
import re
import time

import pytest
from harness import expected, read_record, verdict, wait_for
from primenet.server import HTTP_500

FIRST_SEED, LAST_SEED = map(int, os.environ.get("OWLD_SEEDS", "0-2").split("-"))
STEPS = 60
EXPONENTS = [1277, 1279, 1283, 1289, 1291, 1297, 1303, 1321, 1327, 1361, 1367]
"""The second gives a prime, and the last five have factors below 2^28."""
LEVELS = range(12, 28)
FAULTS = {
    "ar": [4, 7, 9, 40, 43, 47, 3, 32, "lost", "cut", HTTP_500],
    "ra": [7, 40, 3, "lost", "cut"],
    "ga": [3, 34, "lost", "cut"],
    "ap": [9, 3, "lost"],
    "au": [3, "lost", HTTP_500],
    "offer": [HTTP_500, "lost"],
    "chunk": ["lost", "cut"],
}


class Run:
    def __init__(self, owld, server, seed):
        self.owld, self.server, self.ledger = owld, server, server.ledger
        self.dice = random.Random(seed)
        self.exponents = self.dice.sample(EXPONENTS, self.dice.randint(4, len(EXPONENTS)))
        self.imports = itertools.count()
        self.cut_off = []  # results that a kill may have met on their way out

    def try_request(self, command, **fields):
        """The daemon may refuse, as when the job has just ended."""
        with self.owld.connect() as client, client.makefile("rb") as replies:
            client.sendall(json.dumps({"command": command} | fields).encode() + b"\n")
            print(command, fields, replies.readline()[:300])

    def levels(self):
        return sorted(self.dice.sample(LEVELS, 2))

    def any_line(self, n, key):
        low, high = self.levels()
        b1 = self.dice.choice([20, 100, 300])
        return self.dice.choice(
            [
                f"Factor={key}{n},{low},{high}",
                f"Factor={key}{n},{low},{high}",
                f"Pminus1={key}1,2,{n},-1,{b1},{11 * b1}",
                f"B1={b1},B2={11 * b1};PRP={key}1,2,{n},-1,20,1",
                f"PRP={key}1,2,{n},-1",
                f"Test={key}{n},20,1",
            ]
        )

    def shared_lines(self):
        """Jobs under one id, which another program was given."""
        n = self.dice.choice(self.exponents)
        with self.server.lock:
            if self.dice.random() < 0.5:
                key = self.ledger.hand_out(2, n, sf=12, ef=28)
                cuts = sorted(self.dice.sample(LEVELS, 4))
                return [f"Factor={key},{n},{low},{high}" for low, high in itertools.pairwise(cuts)]
            key = self.ledger.hand_out(150, n)
        first = self.dice.choice([f"Pminus1={key},1,2,{n},-1,50,500", f"Factor={key},{n},15,18"])
        return [first, f"PRP={key},1,2,{n},-1,20,0"]

    def add(self):
        key = self.dice.choice(["", "", "N/A,"])
        count = self.dice.randint(1, 3)
        lines = [self.any_line(self.dice.choice(self.exponents), key) for _ in range(count)]
        self.try_request("add", lines=lines)

    def offer(self):
        n, (low, high) = self.dice.choice(self.exponents), self.levels()
        with self.server.lock:
            self.ledger.offer(150, 150, n, sf=20, saved=self.dice.choice([0, 1.3]))
            self.ledger.offer(12, 2, self.dice.choice(self.exponents), sf=low, ef=high)
        self.try_request("reload")

    def import_folder(self):
        folder = self.owld.home / f"folder{next(self.imports)}"
        folder.mkdir()
        lines = self.shared_lines()
        (folder / "worktodo.txt").write_text("".join(f"{line}\n" for line in lines))
        print("import", lines)

        def is_taken():
            """It is refused while leaving, or if a fetch brings the same work meanwhile."""
            done = self.owld.ctl("import", folder, check=None)
            print(done.stderr)
            if "leaving" in done.stderr:
                self.resume()
            return done.returncode == 0

        wait_for(is_taken)

    def remove(self):
        if jobs := self.owld.queue():
            self.try_request("remove", job=self.dice.choice(jobs)["job"], force=True)

    def allow(self):
        self.try_request("allow", all=True)

    def leave(self):
        """The answer waits for the server, so the run goes on without it."""
        request = {"command": "leave", "now": self.dice.random() < 0.5, "force": True}
        print(request)
        with self.owld.connect() as client:
            client.sendall(json.dumps(request).encode() + b"\n")
            client.settimeout(0.2)
            with contextlib.suppress(TimeoutError):
                client.recv(1)

    def pause(self):
        self.try_request("pause")

    def resume(self):
        self.try_request("resume")

    def change_speed(self):
        self.owld.fault(f"gpu {self.dice.randrange(2)}", self.dice.choice(["slow", None]))

    def expire(self):
        with self.server.lock:
            if held := self.ledger.in_state("open"):
                assignment = self.dice.choice(held)
                assignment.state = self.dice.choice(["cancelled", "unneeded"])
                print("expire", assignment.key, assignment.state)
        if self.dice.random() < 0.7:
            self.try_request("reload")

    def refuse(self):
        route = self.dice.choice(["ar", "ar", *FAULTS])
        with self.server.lock:
            self.server.inject(route, *self.dice.choices(FAULTS[route], k=2))

    def sync(self):
        self.try_request("sync", resend=self.dice.random() < 0.3)

    def kill(self):
        """Soon after the next request, when there is most to lose."""
        seen, deadline = len(self.server.requests), time.monotonic() + 0.1
        skipped = self.dice.randrange(6)
        self.try_request("reload")
        while len(self.server.requests) <= seen + skipped and time.monotonic() < deadline:
            time.sleep(0.001)
        self.owld.kill()
        print("kill")
        for job in map(read_record, self.owld.state.glob("finished/*/job")):
            sent = job.get("notes", {}).get("sent", {})
            self.cut_off += [job["results"][int(index)] for index in sent if sent[index]]
        self.owld.start()

    def act(self):
        weights = {self.add: 8, self.offer: 5, self.import_folder: 5, self.remove: 5, self.kill: 4}
        weights |= {self.refuse: 5, self.expire: 3, self.change_speed: 3, self.resume: 4}
        weights |= {self.leave: 1, self.pause: 1, self.allow: 1, self.sync: 1}
        self.dice.choices(list(weights), list(weights.values()))[0]()
        time.sleep(self.dice.choice([0, 0, 0.01, 0.05]))

    def calm_down(self):
        """Lets all work end. A reload ends each back-off, but looks for no lost assignment."""
        with self.server.lock:
            self.server.forget_faults()
            self.ledger.stock.clear()
        for index in range(2):
            self.owld.fault(f"gpu {index}", None)
        self.resume()

        def is_over():
            self.owld.request("allow", all=True)
            self.owld.request("reload")
            before = len(self.server.seen("ga"))
            wait_for(lambda: len(self.server.seen("ga")) >= before + 2)  # one for each GPU
            return self.owld.is_delivered()

        wait_for(is_over)


def canonical(results):
    return {json.dumps(result, sort_keys=True) for result in results}


def check_nothing_is_lost(owld, server, cut_off):
    results = owld.results()
    log = owld.log()
    factors = {factor for result in results for factor in result.get("factors", [])}
    assert set(re.findall(r"found the factor (\d+)", log)) <= factors
    verdicts = {(r["exponent"], *verdict(r)) for r in results if r["status"] in ("C", "P")}
    for n, res64 in re.findall(r"M(\d+): (?:composite, res64 (\w+)|(?:a probable )?prime)", log):
        assert (int(n), "C" if res64 else "P", res64 or None) in verdicts
    for result in results:
        if result["status"] in ("C", "P"):
            assert verdict(result) == expected(result["worktype"][:3], result["exponent"])

    # Code 47 says that a result is not needed, and 40 to a repeat that the server has it.
    placed, sent = server.ledger.results + owld.results(unsent=True), list(cut_off)
    for request in server.seen("ar"):
        result = json.loads(request.query["m"])
        is_discovery = result["status"] in ("F", "P")
        if (request.code == 47 and not is_discovery) or (
            request.code in (40, 47) and result in sent
        ):
            placed.append(result)
        sent.append(result)
    # Two tests of a number make the same proof, and its upload is taken to confirm either.
    proofs = [result["proof"] for result in server.ledger.results if "proof" in result]
    placed += [result for result in results if result.get("proof") in proofs]
    assert canonical(results) - canonical(placed) == set()
    assert canonical(server.ledger.results) - canonical(results) == set()


def work_of(result):
    """The pieces of work that the result has done."""
    n, kind = result["exponent"], result["worktype"]
    if kind == "TF":
        levels = range(result["bitlo"], result["bithi"]) if result["rangecomplete"] else []
        return [(n, kind, level) for level in levels]
    return [(n, kind, result.get("b1"), result.get("b2"))]


def check_nothing_ran_twice(owld, server):
    """Only a server can ask for a second run, by assigning a test or a refused level anew."""
    refusals = [each for each in server.seen("ar") if each.code in (4, 7, 9, 40, 43, 47)]
    refused = {int(each.query["n"]) for each in refusals}
    runs = collections.defaultdict(list)
    for result in owld.results():
        if result["worktype"] == "TF" and result.get("aid") and result["exponent"] in refused:
            continue
        for work in work_of(result):
            runs[work].append(result.get("aid"))
    assigned = collections.Counter(
        each.fields["n"] for each in server.ledger.assignments.values() if each.fields["w"] != 2
    )
    for (n, kind, *_), ids in runs.items():
        named = [key for key in ids if key]
        assert len(set(named)) == len(named)
        assert len(ids) == 1 or (kind != "TF" and named and len(ids) <= assigned[n]), (n, kind)


def check_nothing_is_held(owld, server, excused=()):
    """A result that is set aside keeps its assignment."""
    unsent = {result["exponent"] for result in owld.results(unsent=True)}
    held = [each for each in server.ledger.in_state("open") if each.fields["n"] not in unsent]
    assert {each.key for each in held} - set(excused) == set()


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_nothing_is_lost_repeated_or_left_held(owld, server, seed):
    run = Run(owld, server, seed)
    server.ledger.repeat_code = (40, 43, 47)[seed % 3]
    owld.use_devices(2)
    owld.fault("gpu 0", "slow")
    settings = {"max_assignments": 3, "tf_continue": run.dice.choice(["yes", "no"])}
    owld.join(server, "[gpu 1]\npreference = tf\n", checkpoint_interval="0.1s", **settings).start()
    for _ in range(STEPS):
        run.act()
    run.calm_down()

    for request in server.requests:
        shown = {name: request.query.get(name) for name in "nkrd" if name in request.query}
        if request.route not in ("uc", "po"):
            print(request.route, shown, request.code, request.fault)
    assert server.ledger.closed_early == []
    check_nothing_is_lost(owld, server, run.cut_off)
    check_nothing_ran_twice(owld, server)
    # A false code 40 to a repeat hides that the assignment is open, until its list is read.
    deceived = [each.query["k"] for each in server.seen("ar") if each.fault == 40]
    check_nothing_is_held(owld, server, excused=deceived)

    owld.ctl("sync", "--resend")
    wait_for(lambda: owld.request("leave")["nothing_held"])
    check_nothing_is_lost(owld, server, run.cut_off)
    check_nothing_is_held(owld, server)
