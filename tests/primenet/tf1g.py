"""mersenne.ca's trial factoring service."""

from collections import defaultdict

from .rules import DECIMAL, FLAG, INT, Refusal, check_fields, check_line, hexadecimal, require, text

LOGIN = {"gimps_login": text(20, 1)}
WORKER = LOGIN | {"cpu": hexadecimal(32), "worker": INT}
FETCH = WORKER | {"download_worktodo": "1", "min_exponent": r"[1-9]\d{9}", "stages": FLAG}
FETCH |= dict.fromkeys(("max_exponent?", "tf_min?", "tf_limit?", "max_assignments?"), INT)
FETCH |= {"max_ghd?": DECIMAL, "biggest?": FLAG}

Job = tuple[int, int, int]  # the exponent and the two bit levels


def ends(result: dict, job: Job) -> bool:
    exponent, _, high = job
    return result["exponent"] == exponent and ("factors" in result or result["bithi"] >= high)


class Tf1g:
    def __init__(self):
        self.stock: list[Job] = []
        self.held: dict[Job, tuple[str, str]] = {}  # by whom: the computer and its worker
        self.released: list[Job] = []
        self.results: list[dict] = []
        self.rejection = ""  # if set, the reason given for every result

    def request(self, form: dict[str, str]) -> str | dict:
        owner = (form.get("cpu"), form.get("worker"))
        jobs = [job for job, holder in self.held.items() if holder == owner or not owner[0]]
        if "unreserve-all" in form:
            check_fields(form, WORKER | {"unreserve-all": text(20, 1)}, 400)
            self.released += [job for job in jobs if self.held.pop(job)]
            return {"unreserved_count": len(jobs)}
        if "myassignments" in form:
            check_fields(form, (WORKER if owner[0] else LOGIN) | {"myassignments": "1"}, 400)
        else:
            check_fields(form, FETCH, 400)
            require("max_assignments" in form or "max_ghd" in form, "how many?", 400)
            low, high = int(form["min_exponent"]), int(form.get("max_exponent", 10**10))
            jobs = [job for job in self.stock if low <= job[0] <= high]
            jobs = jobs[: int(form.get("max_assignments", 10))]
            self.stock = [job for job in self.stock if job not in jobs]
            self.held |= dict.fromkeys(jobs, owner)
        return "".join(f"Factor=N/A,{n},{low},{high}\r\n" for n, low, high in jobs)

    def submit(self, form: dict[str, str]) -> dict:
        check_fields(form, LOGIN | {"results_file": "(?s).+"}, 400)
        rejected, accepted = defaultdict(list), 0
        for line in form["results_file"].splitlines():
            try:
                result = check_line(line)
                require(not self.rejection, self.rejection)
                require(result["exponent"] >= 10**9, "below 10^9")
                require(result not in self.results, "already submitted")
            except Refusal as refusal:
                rejected[refusal.detail].append(line)
                continue
            accepted += 1
            self.results.append(result)
            self.held = {job: by for job, by in self.held.items() if not ends(result, job)}
        counts = {"unknown": 0, "rejected": sum(map(len, rejected.values()))}
        counts |= {"accepted": {"TF": accepted}, "ghd": {"TF": 0.01}, "factors": {"new": 0}}
        return {"user_message": "Thank you", "results": counts, "lines": {"rejected": rejected}}
