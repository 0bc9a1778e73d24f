"""The test server is only of use if its own checks can fail."""

import hashlib

import pytest
from harness import wait_for
from primenet.arithmetic import Claim, certificate, square, tf_checksum, verify_proof
from primenet.rules import Refusal, check_result, check_transaction


def test_its_arithmetic_matches_the_published_vectors():
    end = square(3, 127, 10)
    start, answer = certificate(Claim(127, 0, [], 0, 3, end, 10), secret=1)
    assert hashlib.md5(start).hexdigest() == "baa9c3b2a9f12726dce1c0101ddfff08"
    assert answer == "dfa553996626b6e4e275c061c1ca4638b0e6707bb83c7f56ee55617055d64dbb"

    result = {"exponent": 152000047, "bitlo": 76, "bithi": 77, "rangecomplete": True}
    result |= {"program": {"name": "owld", "version": "0.1.0"}, "timestamp": "2027-01-02 03:04:05"}
    assert tf_checksum(result | {"os": {"os": "Linux", "architecture": "x86_64"}}) == "4FAE8E23"


def test_it_refuses_real_traffic_once_that_is_altered(owld, server):
    server.ledger.offer(150, 150, 2699, pp=3)
    owld.join(server).start()
    wait_for(lambda: server.seen("chunk"))

    proof = bytes(server.proofs.uploads[0].data)
    assert hashlib.md5(proof).hexdigest() == "7f1db5a62bf6a38c0fcbcb5cc1a9b432"
    for bad in (proof[:-1], proof[:-9] + bytes(9), proof[:53] + bytes(len(proof) - 53)):
        with pytest.raises(ValueError):
            verify_proof(bad)

    for change in ({"m": "24.5"}, {"c": "GPU"}, {"u": "x" * 21}, {"h": "25"}, {"v": "1"}):
        with pytest.raises(Refusal):
            check_transaction(server.seen("uc")[0].query | change)
    for change in ({"rd": "1" * 16}, {"ph": "0" * 32}, {"n": "2693"}, {"r": "151"}):
        with pytest.raises(Refusal):
            check_result(server.seen("ar")[0].query | change)
