"""Writes the files of other programs, for the tests of owlctl import."""

import hashlib
import json
import struct
import zlib

from primenet.ledger import MERSENNE, Assignment

P, BLOCK = 2699, 200
M = 2**P - 1
ID = "0123456789ABCDEF0123456789ABCDEF"


def paused(owld):
    owld.start().request("pause")
    return owld


def put(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def words(value):
    return value.to_bytes((P + 31) // 32 * 4, "little")


def crc(data):
    return struct.pack("<I", zlib.crc32(data))


def prp_checkpoint(k, version=13, errors=0, spoil=0):
    x, product = 3, 1
    for _ in range(k // BLOCK):
        x, product = pow(x, 2**BLOCK, M), product * x % M
    data, res64 = words(product + spoil), f"{x % 2**64:016x}"
    if version == 13:
        header = f"OWL PRP 13 N=1*2^{P}-1 k={k} block={BLOCK} res64={res64} err={errors} time=1.5\n"
        return header.encode() + crc(data) + data
    rest = {12: f" {zlib.crc32(data)}", 11: " 0 0 0 0 0", 10: ""}[version]
    return f"OWL PRP {version} {P} {k} {BLOCK} {res64} {errors}{rest}\n".encode() + data


def ll_checkpoint(k, writer):
    s = 4
    for _ in range(k):
        s = (s * s - 2) % M
    data = words(s)
    if writer == "recent":
        return f"OWL LL 13 N=1*2^{P}-1 k={k} time=1.5\n".encode() + crc(data) + data
    if writer == "earlier":
        return f"OWL LL 1 E={P} k={k} CRC={zlib.crc32(data)}\n".encode() + data
    digest = hashlib.blake2b(struct.pack("<II", P, k) + data, digest_size=8).digest()
    return f"OWL LL 1 {P} {k} 0 {digest[::-1].hex()}\n".encode() + data


def old_sum(text):
    value = 0
    for byte in text:
        value ^= byte << 24
        for _ in range(8):
            value = value << 1 ^ (0x104C11DB7 if value >> 31 else 0)
    return value


def foreign_result(exponent, worktype, **fields):
    program = {"program": {"name": "other", "version": "1"}, "timestamp": "2027-01-01 00:00:00"}
    return {"exponent": exponent, "worktype": worktype} | fields | program


def lines_of(*results):
    return "".join(json.dumps(result) + "\n" for result in results)


def put_residues(folder, *iterations):
    for k in iterations:
        data = words(pow(3, 2**k, M))
        put(folder, f"{P}/proof/{k}", crc(data) + data)


def tf_checkpoint(text):
    return f"{text} {zlib.crc32(text.encode()):08X}"


def assign(server, key, w, n, **fields):
    """Puts on the server's books an assignment that another client has fetched."""
    server.ledger.assignments[key] = Assignment({"w": w, "n": n, **MERSENNE, **fields}, key=key)
    return server.ledger.assignments[key]
