"""Stage 1 of P-1, traded with GMP-ECM, Prime95, gpuowl and PrMers."""

import json
import math
import random
import shutil
import struct
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from foreign import put
from harness import wait_for

# Its k is 131 * 337 * 21163. M2699 has the factors 5399, 307687 and 1187561, whose k are small.
P, FACTOR = 2239, "4183719099359"
LINE = f"Pminus1=1,2,{P},-1,500,30000"

needs_ecm = pytest.mark.skipif(not shutil.which("ecm"), reason="GMP-ECM is not installed")


def ecm(*args, number=""):
    command = ["ecm", "-pm1", *map(str, args)]
    return subprocess.run(command, input=number, capture_output=True, text=True, check=False).stdout


def stage1(p=P, b1=500, extra=2):
    return pow(3, extra * p * math.lcm(*range(1, b1 + 1)), 2**p - 1)


def ecm_line(y, p=P, b1=500, n=None, program="PrMers"):
    checksum = b1 * (2**p - 1) * y % (2**32 - 5)
    number = n or f"2^{p}-1"
    return f"METHOD=P-1; B1={b1}; N={number}; X={y:#x}; CHECKSUM={checksum}; PROGRAM={program};\n"


def prime95(state, *parts, p=P, version=8):
    """A part is a struct code with its value, or "number" or "bytes" with one."""
    body, total = b"", 0
    for code, value in [("I", state), *parts]:
        if code == "number":
            count = (value.bit_length() + 31) // 32
            data = struct.pack("<I", count) + value.to_bytes(4 * count, "little")
            total += count
        else:
            data = value if code == "bytes" else struct.pack("<" + code, value)
        body += data
        total += sum(data if code == "bytes" else struct.unpack(f"<{len(data) // 4}I", data))
    header = (0x317A394B, version, 1, 2, p, -1, b"S1", 1, total % 2**32)
    return struct.pack("<IIdIIi12sdI", *header) + body


def prime95_done(y, p=P, b1=500, version=8):
    return prime95(5, ("Q", b1), ("Q", b1), ("I", 1), ("number", y), p=p, version=version)


def prime95_in_stage2(y, by_pairs):
    plan = [("Q", 500), ("Q", 900), ("Q", 30000), ("I", not by_pairs), ("I", 210), ("I", 24)]
    plan += [("Q", 2**33 + 5)] * 5
    if by_pairs:
        plan += [("I", 7), ("I", 8), ("Q", 9), ("I", 1), ("bytes", bytes(range(64)))]
        plan += [("Q", 3), ("bytes", b"\xff\x01\x80")]
    else:
        plan += [("I", 11)]
    return prime95(3, *plan, ("I", 1), ("number", y), ("number", 77), ("I", 1), ("number", 2**90))


def gpuowl_final(y):
    data = y.to_bytes((P + 31) // 32 * 4, "little")
    return f"OWL P1F 1 {P} 500 {zlib.crc32(data)}\n".encode() + data


def take(owld, folder, check=0):
    return json.loads(owld.ctl("import", "--json", folder, check=check).stdout)


def shelf(owld):
    return sorted(file.name for file in owld.state.glob("stage1/*"))


def assert_finishes(owld):
    (result,) = owld.drain()
    assert (result["b1"], result["b2"]) == (500, 30000)
    assert FACTOR in result["factors"]
    assert "stage 1 to B1 = 500 is kept from an import" in owld.log()
    assert shelf(owld) == [f"M{P}-500-30000"]


@needs_ecm
def test_gmp_ecm_finishes_our_stage_1(owld, tmp_path):
    owld.start().add(f"Pminus1=1,2,{P},-1,500,500")
    assert owld.drain()[0]["status"] == "NF"
    owld.ctl("export", "--stage1", f"M{P}", tmp_path / "out")
    output = ecm("-resume", tmp_path / "out" / f"M{P}.save", 500, 30000)
    assert f"Factor found in step 2: {FACTOR}" in output


@needs_ecm
@pytest.mark.parametrize("number", [f"2^{P}-1", f"(2^{P}-1)", str(2**P - 1)], ids=lambda n: n[:4])
def test_we_finish_a_stage_1_of_gmp_ecm(owld, tmp_path, number):
    (tmp_path / "in").mkdir()
    assert "found" not in ecm("-x0", 12345, "-save", tmp_path / "in/a.save", 500, 1, number=number)
    assert take(owld.start(), tmp_path / "in")["stage1"] == [{"exponent": P, "b1": 500}]
    owld.add(LINE)
    assert_finishes(owld)


@needs_ecm
@pytest.mark.parametrize("divisors", ["5399/307687", "(5399*307687)"])
def test_a_stage_1_of_gmp_ecm_may_be_on_a_cofactor(owld, tmp_path, divisors):
    (tmp_path / "in").mkdir()
    ecm("-x0", 3, "-save", tmp_path / "in/a.save", 7, 1, number=f"(2^2699-1)/{divisors}")
    take(owld.start(), tmp_path / "in")
    owld.add('Pminus1=1,2,2699,-1,11,11,"5399,307687"')
    assert owld.drain()[0]["factors"] == ["1187561"]
    assert "kept from an import" in owld.log()


def test_export_writes_prime95s_format_and_overwrites_nothing(owld, other, tmp_path):
    out = tmp_path / "out"
    assert "no stage 1" in owld.start().ctl("export", "--stage1", f"M{P}", out, check=2).stderr
    owld.add(f"Pminus1=1,2,{P},-1,500,9000")
    owld.drain()
    owld.ctl("export", "--stage1", f"M{P}", out)
    assert (out / "m0002239").read_bytes() == prime95_done(stage1(), version=7)
    assert "there already" in owld.ctl("export", "--stage1", f"M{P}", out, check=2).stderr

    assert len(take(other.start(), out)["stage1"]) == 1
    assert take(other, out)["stage1"] == []
    other.add(LINE)
    assert_finishes(other)


def test_a_residue_of_many_chunks_comes_back_whole_under_prime95s_name(owld, tmp_path):
    names = {13466917: "mD466917", 37156667: "m1C56667", 74207281: "m20O7281"}
    for p in names:
        put(tmp_path / "in", f"{p}.p95", prime95_done(2 ** (p - 1), p=p, b1=10**6))
    owld.start()
    assert len(take(owld, tmp_path / "in")["stage1"]) == 3
    owld.ctl("export", "--stage1", *(f"M{p}" for p in names), tmp_path / "out")
    for p, name in names.items():
        expected = prime95_done(2 ** (p - 1), p=p, b1=10**6, version=7)
        assert (tmp_path / "out" / name).read_bytes() == expected


FINISHED = {
    "m0002239": lambda: prime95_done(stage1()),
    "m0002239.bu2": lambda: prime95(
        2, ("Q", 500), ("Q", 500), ("I", 1), ("number", stage1()), ("number", 5), ("I", 0)
    ),
    "resume_p2239_B1_500.p95": lambda: prime95_done(stage1()) + b'{"date": "now"}',
    "resume_p2239_B1_500.save": lambda: ecm_line(stage1()),
    "2239/2239-500.p1final": lambda: gpuowl_final(stage1(extra=256)),
    "2239/2239.p1.prime95": lambda: prime95_done(stage1(extra=256), version=7),
    "M2239.txt": lambda: ecm_line(stage1()),
    "M0002239": lambda: ecm_line(stage1()),
    "run.chk": lambda: ecm_line(stage1()),
    "notepad.sav": lambda: ecm_line(stage1()).replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("name", FINISHED)
def test_a_line_goes_on_from_the_stage_1_beside_it(owld, tmp_path, name):
    folder = tmp_path / "in"
    put(folder, name, FINISHED[name]())
    put(folder, "worktodo.txt", LINE)
    put(folder, "m0002239.bu", prime95(0, ("Q", 500), ("Q", 250000000), ("Q", 70)))
    put(folder, "2239/2239.p1", f"OWL P1 3 E={P} B1=500 k=800\n")
    take(owld.start(), folder)
    assert_finishes(owld)


@pytest.mark.parametrize("by_pairs", [False, True])
def test_of_a_stage_2_in_hand_only_stage_1_is_taken(owld, tmp_path, by_pairs):
    put(tmp_path / "in", "m0002239", prime95_in_stage2(stage1(), by_pairs))
    (problem,) = take(owld.start(), tmp_path / "in", check=2)["problems"]
    assert "cannot go on with its stage 2" in problem
    owld.add(LINE)
    assert_finishes(owld)


def test_a_file_that_cannot_be_right_is_named_and_not_kept(owld, tmp_path):
    y = stage1()
    bad = {
        "m0002239": (prime95_done(y)[:-5], "cut short"),
        "m0002239.bu": (prime95_done(y)[:-1] + b"\x01", "checksum"),
        "unfinished.p95": (prime95(0, ("Q", 500), ("Q", 9), ("Q", 70)), "once its stage 1 is"),
        "newer.p95": (prime95_done(y, version=9), "version 9"),
        "composite.p95": (prime95_done(4, p=2241), "2241"),
        "too-high.p95": (prime95_done(y, b1=10**12), "above the limit"),
        "too-long.p95": (prime95_done(y + 2**P), "out of range"),
        "no-square.p95": (prime95_done(3 * y % (2**P - 1)), "Jacobi"),
        "square.p95": (prime95_done(9 * stage1(2699) % (2**2699 - 1), p=2699), "factor 5399"),
        "lower-b1.p95": (prime95_done(stage1(2699, 18), p=2699, b1=19), "factor 307687"),
        "2239-500.p1final": (gpuowl_final(y)[:-9] + bytes(9), "checksum"),
        "other-b1.save": (ecm_line(y).replace("B1=500", "B1=600"), "checksum"),
        "cut.save": (ecm_line(y)[:200], "cut short"),
        "base-2.save": (ecm_line(16, program="GMP-ECM 7.0.5"), "base of 2"),
        "fermat.save": (ecm_line(y, n="2^2048+1"), "its N is not"),
        "no-factor.save": (ecm_line(y, n=f"(2^{P}-1)/7"), "its N is not"),
        "curve.save": (ecm_line(y).replace("P-1", "ECM"), "METHOD=P-1"),
    }
    for name, (content, _) in bad.items():
        put(tmp_path / "in", name, content)
    problems = take(owld.start(), tmp_path / "in", check=2)["problems"]
    reasons = {problem.split(":")[0]: problem for problem in problems}
    for name, (_, reason) in bad.items():
        assert reason in reasons[name]
    assert shelf(owld) == []


def test_an_import_that_finds_no_room_is_named_and_pushes_none_out(owld, tmp_path):
    owld.configure(pm1_keep="4 KiB")
    put(tmp_path / "in", "a.save", ecm_line(stage1()) + ecm_line(stage1(2029, 900), 2029, 900))
    (problem,) = take(owld.start(), tmp_path / "in", check=2)["problems"]
    assert problem.startswith("a.save:2:")
    assert "pm1_keep" in problem
    assert shelf(owld) == [f"M{P}-500-500-imported"]


def test_room_is_looked_for_before_the_slow_checks(owld, tmp_path):
    owld.configure(pm1_keep="4 KiB")
    no_square = 3 * stage1(2029, 900) % (2**2029 - 1)
    put(tmp_path / "in", "a.save", ecm_line(stage1()) + ecm_line(no_square, 2029, 900))
    (problem,) = take(owld.start(), tmp_path / "in", check=2)["problems"]
    assert "pm1_keep" in problem


def test_a_stop_abandons_the_checks_of_an_import(owld, tmp_path):
    p = 57885161
    put(tmp_path / "in", "a.p95", prime95_done(random.Random(1).getrandbits(p - 1), p=p))
    owld.start()
    with ThreadPoolExecutor() as pool:
        importing = pool.submit(owld.ctl, "import", tmp_path / "in", check=None)
        wait_for((owld.state / "stage1").exists)
        owld.stop()
    done = importing.result()
    assert done.returncode != 0
    assert "import that again" in done.stdout + done.stderr
    assert shelf(owld) == []
