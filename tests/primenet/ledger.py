"""PrimeNet's books: computers, assignments and results, and the transactions that change them."""

import secrets
from collections import defaultdict
from dataclasses import dataclass, field

from .arithmetic import Claim, certificate
from .rules import check_result, check_transaction, require

PREFERENCES = {0, 1, 2, 4, 5, 6, 8, 12, 100, 101, 102, 104, 106, *range(150, 157), 160, 161}
MERSENNE = {"A": 1, "b": 2, "c": -1}
CERT = 200
B1_RAISED_MOST = 20

# The result types that can answer each type of assignment.
FACTORING = {1, 4, 2, 5}
ANSWERS = {2: {1, 4}, 3: FACTORING, 4: FACTORING, 5: {3, 6}, CERT: {200}}
ANSWERS[100] = ANSWERS[101] = FACTORING | {100, 101}
ANSWERS[150] = FACTORING | {150, 151}

# The GiB of disk without which a worker should not ask for these first tests.
LEAST_DISK = {150: 1.5, 152: 1.5, 153: 12, 154: 1.5}


@dataclass
class Computer:
    fields: dict[str, str]
    user: str
    options: dict[str, str] = field(default_factory=dict)
    preferences: dict[int, int] = field(default_factory=dict)  # by worker; -1 is for all
    counter: int = 0
    fault: int = 0  # the error that it gets until it registers again


@dataclass
class Assignment:
    fields: dict  # as the reply has them
    preference: int | None = None
    start: bytes = b""  # of a CERT, with the hash that must come back
    answer: str = ""
    key: str = ""
    guid: str = ""
    worker: int = 0
    state: str = "open"  # or reported, returned, cancelled (it draws 43), unneeded (47)
    check_ins: list[dict[str, str]] = field(default_factory=list)


def check_answer(fields: dict, result: dict) -> None:
    """A PRP test or ECM must be of the assignment's number, and do what was asked."""
    known = set(fields["kf"].split(",")) if "kf" in fields else set()
    require(known <= set(result.get("known-factors", [])), "a known factor is missing")
    if "rt" in fields and result["status"] == "C":
        require(result["residue-type"] == int(fields["rt"]), "wrong residue type")
    if result["worktype"] == "ECM":
        require(1 <= result["b1"] / float(fields["B1"]) <= B1_RAISED_MOST, "not the B1 assigned")


def is_within_limits(fields: dict, query: dict[str, str]) -> bool:
    if fields["w"] == 2 and not (
        float(query.get("sf", 0)) <= fields["sf"] and fields["ef"] <= float(query.get("ef", "inf"))
    ):
        return False
    return int(query.get("min", 0)) <= fields["n"] <= int(query.get("max", 10**9))


class Ledger:
    def __init__(self):
        self.users = {"ANONYMOUS", "tawny"}
        self.preferences = set(PREFERENCES)
        self.repeat_code = 40  # for a result that was accepted before
        self.taken: set[int] = set()  # exponents that other people hold
        self.computers: dict[str, Computer] = {}
        self.stock: list[Assignment] = []
        self.assignments: dict[str, Assignment] = {}
        self.results: list[dict] = []  # accepted
        self.result_lines: dict[str, set[str]] = defaultdict(set)  # all that came, by key
        self.proofs_due: dict[tuple[str, int, str], dict] = {}  # results, by user, n and MD5
        self.certified: list[int] = []
        self.refused_lines: set[str] = set()  # which may come again at any time
        self.closed_early: list[dict[str, str]] = []  # requests under an id that had been closed

    def offer(self, preference: int, w: int, n: int, **fields) -> None:
        """Adds an assignment of type `w` to the stock, for a worker with this preference."""
        number = MERSENNE if w in (3, 4, 5, 150) else {}
        self.stock.append(Assignment({"w": w, "n": n, **number, **fields}, preference))

    def offer_cert(self, claim: Claim) -> None:
        start, answer = certificate(claim, secrets.randbits(64) | 1)
        fields = {"w": CERT, "n": claim.exponent, **MERSENNE, "ns": claim.squarings}
        self.stock.append(Assignment(fields, CERT, start, answer))

    def in_state(self, state: str) -> list[Assignment]:
        return [each for each in list(self.assignments.values()) if each.state == state]

    def hand_out(self, w: int, n: int, guid: str = "0" * 32, **fields) -> str:
        """Makes an assignment behind the client's back, as for another program. Returns its id."""
        number = MERSENNE if w in (3, 4, 5, 150) else {}
        assignment = Assignment({"w": w, "n": n, **number, **fields})
        return self.assign(assignment, {"g": guid, "c": "0"})["k"]

    def submit(self, result: dict, user: str = "tawny") -> None:
        """Accepts a result, as the web site's form does too."""
        self.results.append(result)
        if "proof" in result:
            self.proofs_due[user, result["exponent"], result["proof"]["md5"].lower()] = result

    def is_free(self, n: int) -> bool:
        return n not in self.taken and all(each.fields["n"] != n for each in self.in_state("open"))

    def transact(self, query: dict[str, str]) -> dict:
        """Returns the fields of the reply, or raises Refusal."""
        check_transaction(query)
        if query["t"] == "ps":
            return {"r": "the test server"}
        if query["t"] == "uc":
            return self.register(query)
        computer = self.computers.get(query["g"])
        require(computer, "unregistered computer", 30)
        require(not computer.fault, "send uc first", computer.fault)
        if query["t"] in ("ga", "ra", "ap"):
            require(int(query["c"]) < int(computer.options.get("nw", 1)), "no such worker", 34)
        return getattr(self, f"on_{query['t']}")(computer, query)

    def upset(self, query: dict[str, str], code: int) -> None:
        """Makes an injected error true, so that only the right remedy ends it."""
        guid, assignment = query.get("g"), self.assignments.get(query.get("k"))
        if assignment and assignment.state == "open" and code in (43, 47):
            assignment.state = "cancelled" if code == 43 else "unneeded"
        if guid in self.computers and code in (30, 32, 33, 34):
            self.computers[guid].fault = code
            if code == 34:
                self.computers[guid].preferences.clear()

    def register(self, query: dict[str, str]) -> dict:
        user = query.get("u", "ANONYMOUS")
        known = {name.lower(): name for name in self.users}
        require(user.lower() in known, "unknown user", 21)
        computer = self.computers.setdefault(query["g"], Computer(query, user))
        require(computer.fault not in (30, 33), "make a new GUID", computer.fault)
        require(computer.fields["hg"] == query["hg"], "the hardware has changed", 33)
        computer.fields, computer.user, computer.fault = query, known[user.lower()], 0
        shown = "admin_user_anon" if user == "ANONYMOUS" else computer.user
        name = query.get("cn") or "unnamed"
        return {"g": query["g"], "u": shown, "un": "A Tester", "cn": name, "od": computer.counter}

    def on_po(self, computer: Computer, query: dict[str, str]) -> dict:
        sent = {k: v for k, v in query.items() if k not in ("px", "v", "t", "g", "ss", "sh", "c")}
        worker = int(query.get("c") or -1)
        workers = int((computer.options | sent).get("nw", 1))
        require(worker < workers, "no such worker", 34)
        computer.counter += bool(sent)
        if "w" in sent:
            require(int(sent["w"]) in self.preferences, "bad work preference", 46)
            computer.preferences[worker] = int(sent.pop("w"))
        computer.options |= sent
        wanted = {"w": computer.preferences[worker]} if worker in computer.preferences else {}
        return computer.options | wanted | {"od": computer.counter}

    def assign(self, assignment: Assignment, query: dict[str, str]) -> dict:
        assignment.key = secrets.token_hex(16).upper()
        assignment.guid, assignment.worker = query["g"], int(query["c"])
        self.assignments[assignment.key] = assignment
        return {"g": assignment.guid, "k": assignment.key, **assignment.fields}

    def list_held(self, query: dict[str, str]) -> dict:
        held = [
            each
            for each in self.in_state("open")
            if each.guid == query["g"] and (query.get("all") or each.worker == int(query["c"]))
        ]
        index = int(query["a"])
        if index == 0:
            return {"a": len(held)}
        require(index <= len(held), "no such assignment", 40)
        return {"g": query["g"], "k": held[index - 1].key, **held[index - 1].fields}

    def on_ga(self, computer: Computer, query: dict[str, str]) -> dict:
        worker = int(query["c"])
        if "a" in query:
            return self.list_held(query)
        wanted = computer.preferences.get(worker, computer.preferences.get(-1))
        wanted = CERT if "cert" in query else wanted
        require(wanted is not None, "no work preference", 34)
        require(float(query.get("disk", "inf")) >= LEAST_DISK.get(wanted, 0), "too little disk")
        for index, each in enumerate(self.stock):
            if each.preference == wanted and is_within_limits(each.fields, query):
                return self.assign(self.stock.pop(index), query)
        return require(False, "no assignment", 40)

    def on_ra(self, _: Computer, query: dict[str, str]) -> dict:
        n = int(query["n"])
        require(n < 10**9, "exponent too large")
        require(self.is_free(n), "already assigned", 40)
        names = ("A", "b", "sf", "ef", "p1", "saved", "B1", "B2", "CR")
        fields = {name: query[name] for name in names if name in query}
        fields |= {"w": int(query["w"]), "n": n} | ({"c": -1} if "C" in query else {})
        return {"k": self.assign(Assignment(fields), query)["k"]}

    def find_open(self, key: str) -> Assignment:
        assignment = self.assignments.get(key)
        require(not assignment or assignment.state != "unneeded", "no longer needed", 47)
        require(assignment and assignment.state == "open", "unknown assignment", 43)
        return assignment

    def note_if_closed(self, query: dict[str, str]) -> None:
        """The request shows that the assignment has work left, or had."""
        assignment = self.assignments.get(query["k"])
        if assignment and assignment.state in ("reported", "returned"):
            self.closed_early.append(query)

    def on_ap(self, _: Computer, query: dict[str, str]) -> dict:
        self.note_if_closed(query)
        assignment = self.find_open(query["k"])
        assignment.guid = query["g"]
        assignment.check_ins.append(query)
        return {}

    def on_au(self, _: Computer, query: dict[str, str]) -> dict:
        self.find_open(query["k"]).state = "returned"
        return {}

    def on_ar(self, computer: Computer, query: dict[str, str]) -> dict:
        result, key, n = check_result(query), query["k"], int(query["n"])
        self.result_lines[key].add(query["m"])
        require(result not in self.results, "a duplicate", self.repeat_code)
        if query["m"] not in self.refused_lines:
            self.note_if_closed(query)
        if key != "0":
            assignment = self.find_open(key)
            require(assignment.fields["n"] == n, "not this assignment's exponent")
            require(int(query["r"]) in ANSWERS[assignment.fields["w"]], "wrong result type", 45)
            if result["worktype"] in ("PRP-3", "ECM"):
                check_answer(assignment.fields, result)
            if assignment.answer:
                require(query["s3"].lower() == assignment.answer, "wrong hash", 48)
                self.certified.append(n)
            if query["d"] == "1":
                assignment.state = "reported"
        else:
            require(query["r"] != "200", "a CERT needs its assignment", 43)
        self.submit(result, computer.user)
        return {"pnErrorDetail": "Result accepted --\nCPU credit is 0.0001 GHz-days.\n"}
