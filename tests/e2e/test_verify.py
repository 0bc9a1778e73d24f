"""owld verify, on proofs made here from the definition."""

import hashlib
import json

import pytest


def make_proof(p, power, factors=()):
    m = (1 << p) - 1
    spans = [-(-p >> i) for i in range(power + 1)]
    x = [3]
    for _ in range(p):
        x.append(x[-1] ** 2 % m)

    def tree(j, offset):
        if j == len(h):
            return x[offset + spans[j + 1]]
        return pow(tree(j + 1, offset), h[j], m) * tree(j + 1, offset + spans[j + 1]) % m

    body = x[p].to_bytes((p + 7) // 8, "little")
    digest, h = hashlib.sha3_256(body).digest(), []
    for _ in range(power):
        middle = tree(0, 0).to_bytes((p + 7) // 8, "little")
        body += middle
        digest = hashlib.sha3_256(digest + middle).digest()
        h.append(int.from_bytes(digest[:8], "little"))
    number = "/".join(map(str, (p, *factors)))
    return f"PRP PROOF\nVERSION=2\nHASHSIZE=64\nPOWER={power}\nNUMBER=M{number}\n".encode() + body


def verify(owld, data, *options, check):
    path = owld.home / "some.proof"
    path.write_bytes(data)
    return owld.owld("verify", path, *options, check=check)


@pytest.mark.parametrize(
    ("p", "factors", "claim"),
    [
        (1279, (), "M1279 is a probable prime (res64 0000000000000001, power 4)"),
        (2699, (), "M2699 is composite (res64 52500f9a3dd786fc, power 4)"),
        (881, (26431,), "the cofactor of M881 is a probable prime"),
        (2699, (5399, 307687), "the cofactor of M2699 is composite"),
    ],
)
def test_verify_says_what_a_proof_proves(owld, p, factors, claim):
    assert claim in verify(owld, make_proof(p, 4, factors), check=0).stdout


def test_a_run_makes_the_proof_of_the_definition(owld):
    (result,) = owld.run("--proof-power", 6, 3001)
    assert result["proof"]["md5"] == hashlib.md5(make_proof(3001, 6)).hexdigest()


def test_verify_refuses_a_spoilt_proof_and_says_why(owld):
    good = make_proof(1277, 3)
    assert json.loads(verify(owld, good, "--json", check=0).stdout)["status"] == "C"
    for bad, reason in [
        (good[:-9] + bytes([good[-9] ^ 1]) + good[-8:], "equation"),
        (good[:-1], "bytes"),
        (good[:-640] + bytes(640), "zero"),
        (bytes(len(good)), "PRP PROOF"),
    ]:
        done = verify(owld, bad, "--json", check=1)
        assert json.loads(done.stdout)["holds"] is False
        assert reason in done.stderr


def test_verify_needs_one_readable_file(owld):
    assert "No such file" in owld.owld("verify", owld.home / "absent", check=2).stderr
    assert "directory" in owld.owld("verify", owld.home, check=2).stderr
    owld.owld("verify", check=2)
