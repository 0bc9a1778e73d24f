"""Proof uploads, and the CERT work that is made from them."""

import hashlib
from dataclasses import dataclass, field

from .arithmetic import verify_proof
from .ledger import Ledger
from .rules import INT, KEY, check_fields, require, text

MD5 = "[0-9a-f]{32}"
OFFER = {"UserID": text(20, 1), "Exponent": INT, "FileSize": INT, "FileMD5": MD5}
CHUNK = {"id": INT, "FileMD5": MD5, "DataOffset": INT, "DataSize": INT, "DataMD5": MD5}
CHUNK_MOST, CHUNK_LEAST = 8_000_000, 1 << 16


@dataclass
class Upload:
    result: dict
    md5: str
    data: bytearray
    missing: list[tuple[int, int]]  # from the first byte to one past the last
    chunks: list[tuple[int, int]] = field(default_factory=list)  # offset and size, as they came
    verdict: str = ""  # "valid", or what is wrong with the finished file

    def need(self) -> dict[str, int]:
        return {str(first): end - 1 for first, end in reversed(self.missing)}


class ProofStore:
    def __init__(self, ledger: Ledger):
        self.ledger = ledger
        self.uploads: list[Upload] = []

    def offer(self, query: dict[str, str], url: str) -> dict:
        check_fields(query, OFFER, 400)
        md5, size = query["FileMD5"], int(query["FileSize"])
        result = self.ledger.proofs_due.get((query["UserID"], int(query["Exponent"]), md5))
        require(result, "Unauthorized", 401)
        require(1 < size < 1 << 31, "File too large", 400)
        if all(each.md5 != md5 for each in self.uploads):
            self.uploads.append(Upload(result, md5, bytearray(size), [(0, size)]))
        number = [each.md5 for each in self.uploads].index(md5)
        require(self.uploads[number].missing, "Proof already uploaded", 409)
        return {"URLToUse": f"{url}proof_upload/?id={number}", "need": self.uploads[number].need()}

    def chunk(self, query: dict[str, str], data: bytes) -> dict:
        check_fields(query, CHUNK, 400)
        require(int(query["id"]) < len(self.uploads), "Bad proof id", 400)
        upload, at = self.uploads[int(query["id"])], int(query["DataOffset"])
        require(query["FileMD5"] == upload.md5, "Wrong FileMD5", 401)
        require(upload.missing, "Already complete", 409)
        require(len(data) <= CHUNK_MOST, "Chunk too large", 413)
        require(len(data) == int(query["DataSize"]), "Wrong DataSize", 400)
        require(hashlib.md5(data).hexdigest() == query["DataMD5"], "Wrong DataMD5", 400)
        end = at + len(data)
        require(min(CHUNK_LEAST, len(upload.data)) <= len(data), "Chunk too small", 416)
        require(end <= len(upload.data), "Past the end", 416)

        upload.data[at:end] = data
        upload.chunks.append((at, len(data)))
        parts = [p for a, b in upload.missing for p in ((a, min(b, at)), (max(a, end), b))]
        upload.missing = [(a, b) for a, b in parts if a < b]
        if upload.missing:
            return {"need": upload.need()}
        upload.verdict = self.judge(upload)
        return {"FileUploaded": True}

    def judge(self, upload: Upload) -> str:
        if hashlib.md5(upload.data).hexdigest() != upload.md5:
            return "wrong MD5"
        try:
            claim = verify_proof(bytes(upload.data))
        except ValueError as fault:
            return str(fault)
        result = upload.result
        reported = (result["exponent"], result["proof"]["power"], result.get("known-factors", []))
        if (claim.exponent, claim.power, claim.factors) != reported:
            return "the header differs from the result"
        comparable = "res64" in result and result["residue-type"] in (1, 5)
        if comparable and int(result["res64"], 16) != claim.residue % 2**64:
            return "the residue differs from the result"

        self.ledger.offer_cert(claim)
        return "valid"

    def start_value(self, query: dict[str, str]) -> bytes:
        check_fields(query, {"aid": KEY}, 400)
        assignment = self.ledger.assignments.get(query["aid"])
        require(assignment and assignment.start and assignment.state == "open", "Unknown aid", 404)
        return hashlib.md5(assignment.start).hexdigest().upper().encode() + assignment.start
