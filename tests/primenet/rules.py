"""The types and lengths of PrimeNet's parameters and result lines."""

import json
import re

from .arithmetic import divides, tf_checksum


class Refusal(Exception):
    """An error code of a transaction, or the status of an upload."""

    def __init__(self, code: int, detail: str):
        super().__init__(detail)
        self.code, self.detail = code, detail


def require(condition, detail: str, code: int = 7) -> None:
    if not condition:
        raise Refusal(code, detail)


def text(most: int, least: int = 0) -> str:
    return rf"[A-Za-z0-9 _@+,./:()<>=!-]{{{least},{most}}}"


def hexadecimal(digits: int) -> str:
    return f"[0-9A-Fa-f]{{{digits}}}"


INT, DECIMAL, FLAG, KEY = r"\d{1,19}", r"\d{1,10}(\.\d+)?", "[01]", "[0-9A-F]{32}"
PERCENT = r"100|[1-9]\d?"
FACTORS_MOST = 200
FACTORS = rf"(?=.{{,{FACTORS_MOST}}}$)\d+(,\d+)*"
NUMBER = {"A": r"1(\.0*)?", "b": "2", "c": "-1"}
RESERVED_NUMBER = {"A": r"1(\.0*)?", "b": "2", "C": "-1"}
RUN = {"ec": hexadecimal(8), "sc?": INT}
PRP = NUMBER | RUN | {"base": INT, "gbz?": FLAG, "nkf?": INT, "pp?": INT, "ph?": hexadecimal(32)}
BOUNDS = {"B1": INT, "B2?": INT}
CURVES = NUMBER | BOUNDS | {"CR": INT}
OPEN_SIGNATURE = {"ss": "19191919", "sh": "ABCD" * 8}

# A name that ends in "?" is optional. No other name may be sent.
ENVELOPE = {"px": "GIMPS", "v": ".*", "t": ".*"} | OPEN_SIGNATURE
TRANSACTIONS = {
    "ps": {"q": INT},
    "uc": {
        "hg": hexadecimal(32),
        "wg?": f"({hexadecimal(32)})?",
        "a": r"(?=.{,64}$)(Linux64|Windows64|Mac OS X 64-bit),[\w -]+,v[^,]+(,build \d+)?",
        "c": text(64, 8),
        "f": text(64),
        **dict.fromkeys(("L1", "L2", "L3?", "np", "hp", "m", "s"), INT),
        "h": r"[1-9]|1\d|2[0-4]",
        "r": r"\d{1,3}|[1-3]\d{3}|4000",
        "u?": text(20, 1),
        "cn?": text(20),
    },
    "po": {
        "c?": r"\d*",
        "DaysOfWork?": r"\d\d?|1[0-7]\d|180",
        **dict.fromkeys(("w?", "nw?", "DayMemory?", "NightMemory?", "Priority?"), INT),
        **dict.fromkeys(("RunOnBattery?", "DayStartTime?", "NightStartTime?"), INT),
    },
    "ga": {
        **dict.fromkeys(("c", "min?", "max?", "a?"), INT),
        **dict.fromkeys(("disk?", "sf?", "ef?"), DECIMAL),
        "cert?": PERCENT,
        "all?": FLAG,
    },
    "ra": {"c": INT, "w": INT, "n": INT},
    "ap": {
        "k": KEY,
        "p": r"\d\d?\.\d{4}",
        **dict.fromkeys(("c", "d", "e", "fftlen?", "iteration?"), INT),
        "stage?": r"(?=.{,10}$)(TF\d+|(C\d+)?S[12]|LL|PRP|CERT)",
        "res64?": hexadecimal(16),
        "ec?": hexadecimal(8),
    },
    "au": {"k": KEY},
    "ar": {"k": f"0|{KEY}", "r": INT, "n": INT, "d": FLAG, "m": ".{1,1999}", "fftlen?": INT},
}
RESERVATIONS = {
    2: {"sf": DECIMAL, "ef?": DECIMAL},
    3: RESERVED_NUMBER | BOUNDS,
    4: RESERVED_NUMBER | {"sf": DECIMAL, "saved": DECIMAL},
    5: RESERVED_NUMBER | BOUNDS | {"CR": INT},
    100: {"sf": DECIMAL, "p1": FLAG},
    101: {"sf": DECIMAL, "p1": FLAG},
    150: RESERVED_NUMBER | {"sf": DECIMAL, "saved": DECIMAL},
}
# For each result type: the line's worktypes and status, and the further parameters.
RESULTS = {
    1: (["TF"], "F", {"sf": DECIMAL, "ef?": DECIMAL, "f": FACTORS}),
    4: (["TF"], "NF", {"sf": DECIMAL, "ef": DECIMAL}),
    2: (["P-1", "PM1"], "F", NUMBER | BOUNDS | {"f": FACTORS}),
    5: (["P-1", "PM1"], "NF", NUMBER | BOUNDS),
    3: (["ECM"], "F", CURVES | {"stage": "[12]", "f": FACTORS}),
    6: (["ECM"], "NF", CURVES),
    100: (["LL"], "C", RUN | {"sc": INT, "rd": hexadecimal(16)}),
    101: (["LL"], "P", RUN | {"sc": INT}),
    150: (["PRP-3"], "C", PRP | {"rd": hexadecimal(16), "rt": "[1-5]"}),
    151: (["PRP-3"], "P", PRP),
    200: (["Cert"], None, NUMBER | RUN | {"s3": hexadecimal(64)}),
}
# The parameters that repeat a key of the line, which has this type.
REPEATS = {
    "n": ("exponent", int),
    "sf": ("bitlo", int),
    "ef": ("bithi", int),
    "B1": ("b1", int),
    "CR": ("curves", int),
    "stage": ("stage", int),
    "rd": ("res64", str),
    "rt": ("residue-type", int),
    "s3": ("sha3-hash", str),
    "fftlen": ("fft-length", int),
    "sc": ("shift-count", int),
}
# The keys that a line of owld's must have, besides those of every line. Other programs omit some.
# A tiny exponent has no transform, and so no length.
TESTED = {"res64", "shift-count", "error-code"}
LINE_KEYS = {
    "TF": {"bitlo", "bithi", "rangecomplete", "checksum"},
    "P-1": {"b1"},
    "ECM": {"b1", "b2", "curves"},
    "LL": TESTED,
    "PRP-3": TESTED | {"residue-type", "res2048", "errors"},
    "Cert": {"sha3-hash", "squarings", "shift-count", "error-code"},
}
# The bits of an error code that count round-offs, and those of them that repeated.
ROUND_OFFS_AT, REPEATED_AT = 8, 24


def check_fields(query: dict[str, str], rules: dict[str, str], code: int = 7) -> None:
    for name in query:
        require(name in rules or f"{name}?" in rules, f"unknown parameter {name}", code)
    for rule, pattern in rules.items():
        name = rule.rstrip("?")
        if name in query:
            require(re.fullmatch(pattern, query[name], re.ASCII), f"bad parameter {name}", code)
        else:
            require(rule != name, f"missing parameter {name}", code)


def check_transaction(query: dict[str, str]) -> None:
    require(query.get("v") == "0.95", "bad version", 4)
    kind = query.get("t")
    require(kind in TRANSACTIONS, "bad transaction", 5)
    rules = ENVELOPE | TRANSACTIONS[kind] | ({} if kind == "ps" else {"g": hexadecimal(32)})
    if kind == "ra":
        require(query.get("w") in map(str, RESERVATIONS), "bad assignment type", 44)
        rules |= RESERVATIONS[int(query["w"])]
    if kind == "ar":
        require(query.get("r") in map(str, RESULTS), "bad result type", 45)
        rules |= RESULTS[int(query["r"])][2]
    check_fields(query, rules)
    require(list(query)[-2:] == ["ss", "sh"], "ss and sh must come last")
    if kind == "ap":
        require(3600 <= int(query["d"]) <= 7 * 86400, "check in between hourly and weekly")
        require(int(query["e"]) > 0, "unfinished work takes time")


def check_curves(result: dict) -> None:
    """The family is told by where the sigma stands, and only a factor has one."""
    require(result["curves"] > 0 and result["b1"] <= result["b2"], "no curve was run")
    families = [result, result.get("Edwards", {}), result.get("GMP-ECM-param3", {})]
    sigmas = [int(family["sigma"]) for family in families if "sigma" in family]
    require(len(sigmas) == (result["status"] == "F"), "a sigma goes with a factor")
    require("sigma" not in result or "Edwards" not in result, "two families")


def check_line(line: str) -> dict:
    """Returns the result that the line holds."""
    try:
        result = json.loads(line)
        require(isinstance(result["exponent"], int), "bad exponent")
        require(all(isinstance(result["program"][key], str) for key in ("name", "version")), "who")
        require(re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", result["timestamp"]), "timestamp")
        require(("factors" in result) == (result.get("status") == "F"), "status and factors differ")
        for factor in result.get("factors", []) + result.get("known-factors", []):
            require(divides(factor, result["exponent"]), "not a factor")
        require("security-code" not in result, "a security code is Prime95's alone")
        if result["program"]["name"] == "owld":
            lacking = LINE_KEYS[result["worktype"]] - set(result)
            require(not lacking, f"the line lacks {sorted(lacking)}")
        known = result.get("known-factors", [])
        require(not set(known) & set(result.get("factors", [])), "a known factor is not news")
        if "error-code" in result:
            require(re.fullmatch(hexadecimal(8), result["error-code"]), "bad error-code")
            code = int(result["error-code"], 16)
            require(code >> REPEATED_AT & 63 <= code >> ROUND_OFFS_AT & 63, "too many repeated")
        if "res2048" in result:
            require(re.fullmatch(hexadecimal(512), result["res2048"]), "bad res2048")
            require(result["res2048"][-16:].lower() == result["res64"].lower(), "bad res64")
        if result["worktype"] == "ECM":
            check_curves(result)
        if result["worktype"] == "TF":
            require(isinstance(result["rangecomplete"], bool), "bad rangecomplete")
            require(result["rangecomplete"] or result["status"] == "F", "incomplete range")
            require(result["bitlo"] < result["bithi"], "an empty range")
            require("fft-length" not in result, "trial factoring has no transform")
            checksum = {"version": 1, "checksum": tf_checksum(result)}
            require(result["checksum"] == checksum, "wrong checksum")
    except (ValueError, KeyError, TypeError, AttributeError) as fault:
        raise Refusal(7, f"malformed result: {fault!r}") from fault
    return result


def check_factors(parameter: str, factors: list[str]) -> None:
    """The parameter names every factor for which it has room, or else begins the first."""
    if all(len(each) > FACTORS_MOST for each in factors):
        require(parameter == factors[0][:FACTORS_MOST], "wrong f")
        return
    named = parameter.split(",")
    require(set(named) <= set(factors), "wrong f")
    room = FACTORS_MOST - len(parameter) - len(",")
    require(all(each in named or len(each) > room for each in factors), "f lacks a factor")


def check_result(query: dict[str, str]) -> dict:
    """Returns the result of an `ar`, which must agree with the other parameters."""
    result = check_line(query["m"])
    worktypes, status, _ = RESULTS[int(query["r"])]
    require(result["worktype"] in worktypes and result.get("status") == status, "wrong r")
    for name, (key, kind) in REPEATS.items():
        if name in query:
            sent = float(query[name]) if kind is int else query[name].lower()
            require(isinstance(result.get(key), kind), f"bad {key}")
            require(sent == (result[key] if kind is int else result[key].lower()), f"wrong {name}")
    proof = result.get("proof", {})
    require(query.get("ph", "").lower() == proof.get("md5", "").lower(), "wrong ph")
    require(int(query.get("pp", 0)) == proof.get("power", 0), "wrong pp")
    known = result.get("known-factors", []) if result["worktype"] == "PRP-3" else []
    require(int(query.get("nkf", 0)) == len(known), "wrong nkf")
    if "f" in query:
        check_factors(query["f"], result["factors"])
    if "ec" in query:
        require(query["ec"] == result.get("error-code", query["ec"]), "wrong ec")
    if result["worktype"] == "TF":
        require(("ef" in query) == result["rangecomplete"], "ef is for a finished range")
    require(("fftlen" in query) == ("fft-length" in result), "fftlen is for a transform")
    require(query.get("gbz", "0") == "0" or "gerbicz" in result.get("errors", {}), "wrong gbz")
    require(int(query.get("B2", 0)) == result.get("average-b2", result.get("b2", 0)), "wrong B2")
    require(query.get("base", "3") == "3", "wrong base")
    require(query["k"] in ("0", result.get("aid", query["k"]).upper()), "wrong k")
    require(query.get("rd", "1").strip("0"), "a residue of zero", 48)
    return result
