"""A result claims just what was done, and its error code just what the card did wrong."""

import pytest
from harness import expected, verdict, wait_for

# Its k is 131 * 337 * 21163.
FACTOR_OF_M2239 = "4183719099359"


def test_ll_finds_a_prime_in_spite_of_wrong_products(owld):
    owld.fault("gpu 0", "errs")
    owld.start().add("Test=4423", "Test=4253", "Test=3217")
    results = owld.drain()
    assert [result["status"] for result in results] == ["P"] * 3
    assert all(int(result["error-code"], 16) for result in results)


def test_a_result_shows_where_stage_2_began(owld):
    (result,) = owld.run("Pminus1=1,2,2239,-1,500,30000,0,29000")
    assert (result["status"], result["b2"], result.get("b2-start")) == ("NF", 30000, 29000)


@pytest.mark.parametrize("test", ["PRP=1,2,2239,-1", "Test=2239"])
def test_named_bounds_run_p_minus_1(owld, test):
    (result,) = owld.run(f"B1=500,B2=30000;{test}")
    assert FACTOR_OF_M2239 in result.get("factors", [])


def test_a_b2_of_1_is_stage_1_alone(owld):
    (result,) = owld.run("Pminus1=1,2,2017,-1,463,1")
    assert (result["b1"], result.get("b2"), result["factors"]) == (463, None, ["9338711"])


def test_a_cofactor_double_check_of_residue_type_1_runs(owld):
    (result,) = owld.run('PRPDC=1,2,2699,-1,99,0,3,1,"5399"')
    cofactor = (2**2699 - 1) // 5399
    assert verdict(result) == ("C", f"{pow(3, cofactor - 1, cofactor) % 2**64:016X}")
    assert result["residue-type"] == 1


def stop_a_test_midway(owld):
    """Returns the job's folder."""
    owld.fault("gpu 0", "slow")
    owld.start().add(4999)
    wait_for(lambda: list(owld.state.glob("running/*/residues/x*")))
    owld.stop()
    owld.fault("gpu 0", None)
    (checkpoint,) = owld.state.glob("*/*/checkpoint")
    return checkpoint.parent


def test_a_damaged_checkpoint_is_no_error_of_the_card(owld):
    (stop_a_test_midway(owld) / "checkpoint").write_text("torn")
    (result,) = owld.start().drain()
    assert verdict(result) == expected("PRP", 4999)
    assert result["error-code"] == "00000000"


def test_reads_that_fail_for_a_while_cost_a_proof_no_power(owld):
    owld.configure(proof_power=4)
    owld.fault("vault", 5)
    owld.start().add(4999)
    (result,) = owld.drain()
    assert result.get("proof", {}).get("power") == 4
    assert "Input/output error" in owld.log()
