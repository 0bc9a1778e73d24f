"""The server's own checks of proofs, factors and checksums, in Python's integers."""

import hashlib
import re
import zlib
from dataclasses import dataclass

HEADER = re.compile(
    rb"PRP PROOF\nVERSION=2\nHASHSIZE=64\nPOWER=(\d{1,2})\nNUMBER=M(\d+)((?:/\d+)*)\n"
)


@dataclass
class Claim:
    """What a proof comes down to: `start`, squared so many times, is `end`."""

    exponent: int
    power: int
    factors: list[str]
    residue: int  # 3^(M - 1)
    start: int
    end: int
    squarings: int


def encode(value: int, exponent: int) -> bytes:
    return value.to_bytes((exponent + 7) // 8, "little")


def square(value: int, exponent: int, times: int) -> int:
    modulus = (1 << exponent) - 1
    for _ in range(times):
        value *= value
        value = (value & modulus) + (value >> exponent)
        value = (value & modulus) + (value >> exponent)
    return value % modulus


def verify_proof(data: bytes) -> Claim:
    """Raises ValueError unless the proof holds."""
    header = HEADER.match(data)
    if not header:
        raise ValueError("bad header")
    power, exponent = int(header[1]), int(header[2])
    modulus, size, body = (1 << exponent) - 1, (exponent + 7) // 8, data[header.end() :]
    if len(body) != (power + 1) * size:
        raise ValueError("wrong length")
    blocks = [body[at : at + size] for at in range(0, len(body), size)]
    final, *middles = (int.from_bytes(block, "little") for block in blocks)
    if not all(0 < value < modulus for value in (final, *middles)):
        raise ValueError("a residue is out of range")

    start, end, span = 3, final, exponent
    digest = hashlib.sha3_256(blocks[0]).digest()
    for block, middle in zip(blocks[1:], middles, strict=True):
        digest = hashlib.sha3_256(digest + block).digest()
        challenge = int.from_bytes(digest[:8], "little")
        end = pow(middle, challenge, modulus) * square(end, exponent, span % 2) % modulus
        start = pow(start, challenge, modulus) * middle % modulus
        span = (span + 1) // 2
    if square(start, exponent, span) != end:
        raise ValueError("the proof does not hold")
    residue = final * pow(9, -1, modulus) % modulus
    return Claim(exponent, power, header[3].decode().split("/")[1:], residue, start, end, span)


def certificate(claim: Claim, secret: int) -> tuple[bytes, str]:
    """A start value that the prover cannot have foreseen, and the hash that must come back."""
    modulus = (1 << claim.exponent) - 1
    start, end = pow(claim.start, secret, modulus), pow(claim.end, secret, modulus)
    digest = hashlib.sha3_256(encode(end, claim.exponent)).digest()
    return encode(start, claim.exponent), digest[::-1].hex()


def divides(factor: str, exponent: int) -> bool:
    return factor.isdigit() and int(factor) > 1 and pow(2, exponent, int(factor)) == 1


def tf_checksum(result: dict) -> str:
    program, system = result["program"], result.get("os", {})
    fields = [
        result["exponent"],
        "TF",
        ",".join(sorted(result.get("factors", []), key=int)),
        ",".join(sorted(result.get("known-factors", []), key=int)),
        result["bitlo"],
        result["bithi"],
        int(result["rangecomplete"]),
        "",
        "",
        *(program.get(key, "") for key in ("name", "version", "kernel", "details")),
        *(system.get(key, "") for key in ("os", "architecture")),
        result["timestamp"],
    ]
    return f"{zlib.crc32(';'.join(map(str, fields)).encode()):08X}"
