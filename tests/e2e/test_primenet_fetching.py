"""What is asked of the server, how often, and what is made of its answers."""

import zlib

import pytest
from harness import primes, wait_for
from primenet.arithmetic import Claim, square
from primenet.server import Server, make_certificate


def offer_certs(server, exponents):
    for exponent in exponents:
        server.ledger.offer_cert(Claim(exponent, 0, [], 0, 3, square(3, exponent, 10), 10))


def do_beforehand(owld, server, line):
    owld.join(server, preference="none").start().add(line)
    wait_for(owld.is_delivered)
    owld.stop()


def test_certs_are_asked_for_from_fifty_million_up(owld, server):
    offer_certs(server, [1277])
    owld.join(server, cert_percent=10).start()
    wait_for(lambda: server.seen("ga"))
    assert [(each.query["min"], each.code) for each in server.seen("cert")] == [("50000000", 40)]


@pytest.mark.parametrize(("percent", "most"), [(10, 1), (50, 3)])
def test_certs_come_at_the_pace_of_other_clients(owld, server, percent, most):
    offer_certs(server, primes(1300, 10))
    owld.join(server, cert_percent=percent, max_exponent=10000).start()
    wait_for(lambda: len(server.ledger.certified) >= most)
    owld.add("Test=N/A,2203,60,1")  # which takes far longer than a CERT
    wait_for(lambda: len(server.ledger.results) > len(server.ledger.certified))
    assert len(server.seen("cert")) == most


def test_the_daily_volume_of_start_values_outlasts_a_restart(owld, server):
    for exponent in primes(140_000_000, 5):  # 17.5 MB each
        server.ledger.offer(200, 200, exponent, A=1, b=2, c=-1, ns=1000)
    server.poison = lambda request: request.route == "start"
    owld.join(server, cert_percent=10)

    def take_what_comes():
        fetches = len(server.seen("ga"))
        owld.start()
        wait_for(lambda: server.seen("ga")[fetches:])  # a CERT is asked for before that
        for job in owld.queue():
            owld.request("remove", job=job["job"])
        wait_for(owld.is_delivered)
        owld.stop()

    for _ in range(5):
        take_what_comes()
    assert len(server.seen("cert")) == 3


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ({"proof_power": 0}, "proof_power is 0"),
        ({"proof_power": 4, "preference": "double-check"}, "proof_power is 4"),
        ({"disk_limit": "200 MiB"}, "1.5 GiB"),
        ({"disk_limit": "5 GiB", "preference": "100m-digits"}, "12"),
    ],
)
def test_no_test_is_asked_for_that_would_get_a_poor_proof(owld, server, setting, reason):
    server.ledger.offer(150, 150, 1277)
    owld.join(server, **setting).start()
    wait_for(lambda: owld.notices() or server.seen("ga"))
    assert server.seen("ga") == []
    assert reason in owld.notices()["proofs for gpu 0"]

    owld.join(server).request("reload")
    wait_for(lambda: server.ledger.results and not owld.notices())


def test_a_test_whose_proof_has_no_room_is_given_back(owld, server):
    server.ledger.offer(155, 150, 140000041, sf=77, saved=0)
    server.ledger.offer(155, 150, 140000071, sf=77, saved=0)
    owld.fault("gpu 0", "hang")
    owld.join(server, preference="double-check", disk_limit="500 MiB").start()
    wait_for(lambda: server.ledger.in_state("returned") or owld.queue())
    assert owld.queue() == []
    assert "of disk" in owld.notices()["work for gpu 0"]
    assert len(server.ledger.stock) == 1


def test_a_double_check_may_go_without_a_proof_and_then_offers_no_disk(owld, server):
    server.ledger.offer(151, 150, 1277, sf=60, saved=0, base=3, rt=1, dc=1)
    owld.join(server, preference="prp-double-check", proof_power=0).start()
    wait_for(lambda: server.ledger.in_state("reported"))
    assert "disk" not in server.seen("ga")[0].query


def test_a_cofactor_double_check_of_residue_type_1_runs(owld, server):
    server.ledger.offer(161, 150, 2699, sf=60, saved=0, base=3, rt=1, dc=1, kf="5399")
    owld.join(server, preference="cofactor-double-check").start()
    wait_for(lambda: server.ledger.assignments and not server.ledger.in_state("open"))
    cofactor = (2**2699 - 1) // 5399
    (result,) = server.ledger.results
    assert int(result["res64"], 16) == pow(3, cofactor - 1, cofactor) % 2**64


def test_known_factors_in_any_order_give_the_right_checksum(owld, server):
    server.ledger.offer(12, 2, 2699, sf=24, ef=26, kf="1187561,5399,307687")
    owld.join(server, preference="tf").start()
    assert wait_for(lambda: server.seen("ar"))[0].code == 0


@pytest.mark.parametrize(("days", "sent"), [(3.5, "3"), (0.2, "1")])
def test_the_days_of_work_are_whole(owld, server, days, sent):
    owld.join(server, days_of_work=days).start()
    assert wait_for(lambda: server.seen("po"))[0].query["DaysOfWork"] == sent


def test_dc_0_is_a_first_test(owld, server):
    server.ledger.offer(150, 150, 19991, sf=60, saved=0, dc=0)
    owld.fault("gpu 0", "hang")
    assert wait_for(owld.join(server).start().queue)[0]["line"].startswith("PRP=")


def test_the_first_check_in_promises_no_finish_from_a_guessed_speed(owld, server):
    server.ledger.offer(150, 150, 19991, sf=60, saved=0)
    owld.fault("gpu 0", "hang")
    owld.join(server).start()
    assert int(wait_for(lambda: server.seen("ap"))[0].query["e"]) >= 3600


def test_a_test_without_a_proof_checks_in_its_residue_at_500000(owld, server, tmp_path):
    p, aid = 756839, "A" * 32
    server.ledger.offer(101, 101, p)
    server.ledger.assignments[aid] = server.ledger.stock.pop()
    # Any early term passes the Jacobi check, so s_1 stands in for the true s_499990.
    data = (14).to_bytes((p + 31) // 32 * 4, "little")
    header = f"OWL LL 1 E={p} k=499990 CRC={zlib.crc32(data)}\n"
    (tmp_path / "worktodo.txt").write_text(f"DoubleCheck={aid},{p},70,1\n")
    (tmp_path / str(p)).mkdir()
    (tmp_path / f"{p}/{p}.ll.owl").write_bytes(header.encode() + data)
    s = 14
    for _ in range(10):
        s = s * s - 2

    owld.join(server, preference="none").start()
    assert "from iteration 499990" in owld.ctl("import", tmp_path).stdout
    (sent,) = wait_for(lambda: [each.query for each in server.seen("ap") if "res64" in each.query])
    assert (sent["k"], sent["iteration"], sent["res64"]) == (aid, "500000", f"{s % 2**64:016X}")


def test_a_damaged_checkpoint_is_not_reported_as_an_error_of_the_hardware(owld, server):
    server.ledger.offer(101, 101, 4421, sf=60, p1=1)
    owld.fault("gpu 0", "slow")
    owld.join(server, preference="ll-double-check").start().wait_running()
    owld.stop()
    checkpoints = list(owld.state.glob("running/*/checkpoint*"))
    assert checkpoints
    for checkpoint in checkpoints:
        checkpoint.write_bytes(checkpoint.read_bytes()[:-20])
    owld.fault("gpu 0", None)
    owld.start()
    assert wait_for(lambda: server.seen("ar"))[0].query["ec"] == "00000000"


def test_a_proof_goes_to_the_configured_domain_with_or_without_www(owld):
    pem, key = make_certificate(owld.home)
    server = Server(tls=(pem, key))
    server.upload_url = server.url.replace("127.0.0.1", "primenet.localhost")
    proof_url = server.url.replace("127.0.0.1", "www.primenet.localhost")
    owld.place_proof(bytes(1000))
    wait_for(owld.join(server, ca_file=pem, proof_url=proof_url).start().is_delivered)
    server.stop()
    assert len(server.seen("chunk")) == 1


def test_work_that_is_queued_takes_the_id_of_an_assignment_for_it(owld, server):
    owld.fault("gpu 0", "hang")
    owld.join(server).start().add("PRP=N/A,1,2,1277,-1")
    server.ledger.offer(150, 150, 1277)
    owld.urge(lambda: server.seen("ap"))
    owld.fault("gpu 0", None)
    wait_for(owld.is_delivered)
    assert len(server.ledger.results) == len(server.ledger.in_state("reported")) == 1


def test_only_the_levels_that_are_neither_queued_nor_done_are_taken(owld, server):
    do_beforehand(owld, server, "Factor=N/A,1277,21,22")
    owld.fault("gpu 0", "hang")
    owld.place_job("queued", 99, "Factor=N/A,1277,23,24")
    server.ledger.offer(12, 2, 1277, sf=20, ef=25)
    owld.join(server, preference="tf").start()
    wait_for(lambda: server.seen("ap"))
    owld.fault("gpu 0", None)
    wait_for(owld.is_delivered)
    levels = sorted((result["bitlo"], result["bithi"]) for result in server.ledger.results)
    assert levels == [(level, level + 1) for level in range(20, 25)]
    assert len(server.ledger.in_state("reported")) == 1


@pytest.mark.parametrize("why", ["withheld", "refused"])
def test_a_level_whose_result_the_server_lacks_is_run_again_for_an_assignment(owld, server, why):
    if why == "refused":
        server.inject("ar", 9)
        owld.join(server, preference="none")
    owld.start().add("Factor=N/A,1277,21,22")
    wait_for(lambda: owld.status()["outbox"][why])
    assert "done already" in owld.ctl("add", "Factor=N/A,1277,21,22", check=2).stderr
    server.ledger.offer(12, 2, 1277, sf=20, ef=23)
    owld.join(server, preference="tf").request("reload")
    wait_for(lambda: server.ledger.in_state("reported"))
    sent = [range(result["bitlo"], result["bithi"]) for result in server.ledger.results]
    assert [level for levels in sent for level in levels] == [20, 21, 22]


def test_work_that_is_done_goes_back_and_the_next_is_taken_at_once(owld, server):
    do_beforehand(owld, server, "PRP=N/A,1,2,1277,-1")
    server.ledger.offer(150, 150, 1277)
    server.ledger.offer(150, 150, 1283)
    owld.join(server).start()
    wait_for(lambda: len(server.ledger.assignments) == 2 and not server.ledger.in_state("open"))
    assert [result["exponent"] for result in server.ledger.results] == [1277, 1283]
    routes = [each.route for each in server.requests if each.route in ("ga", "au")]
    assert routes[:2] == ["ga", "ga"]  # or the server would hand out the same again


def test_mersenne_ca_gets_back_a_job_that_is_done_already(owld, server):
    do_beforehand(owld, server, "Factor=1000000007,1,40")
    server.tf1g.stock = [(1000000007, 1, 40)]
    owld.join(server, preference="tf1g").start()
    wait_for(lambda: not server.tf1g.stock and not server.tf1g.held)
    assert len(server.tf1g.results) == 1


def test_local_work_leaves_no_gap_in_an_assignment(owld, server):
    owld.join(server, preference="none").start().request("pause")
    owld.ctl("add", "--local", "Factor=1277,21,22")
    owld.add(f"Factor={server.ledger.hand_out(2, 1277)},1277,20,23")
    owld.request("resume")
    wait_for(owld.is_delivered)
    sent = [range(result["bitlo"], result["bithi"]) for result in server.ledger.results]
    assert [level for levels in sent for level in levels] == [20, 21, 22]


def test_local_work_is_never_given_an_id(owld, server):
    owld.fault("gpu 0", "hang")
    owld.join(server).start().ctl("add", "--local", 1277)
    server.ledger.offer(150, 150, 1277)
    owld.urge(lambda: server.seen("au") or server.seen("ap"))
    assert [job["assigned"] for job in owld.queue()] == [False]


@pytest.mark.parametrize(("number", "sent"), [(151, "151"), (2, "12"), (100, "150")])
def test_a_preference_may_be_given_by_its_number(owld, server, number, sent):
    owld.join(server, preference=number).start()
    wait_for(lambda: server.seen("ga"))
    assert server.seen("po")[-1].query["w"] == sent


@pytest.mark.parametrize("restarts", [False, True])
def test_a_new_preference_gives_back_what_was_fetched_and_has_not_begun(owld, server, restarts):
    for exponent in (19991, 19993):
        server.ledger.offer(150, 150, exponent)
    owld.fault("gpu 0", "slow")
    owld.join(server).start().wait_running()
    owld.add(19997)
    wait_for(lambda: len(server.ledger.in_state("open")) == 3)
    owld.join(server, preference="none").request("reload")
    assert len(owld.queue()) == 3

    owld.join(server, preference="double-check")
    if restarts:
        owld.stop()
        owld.start()
    else:
        owld.request("reload")
    wait_for(lambda: server.seen("au") and owld.request("sync"))
    assert [each.fields["n"] for each in server.ledger.in_state("returned")] == [19993]


@pytest.mark.parametrize(("work", "taken"), [("auto", 1277), ("all", 19993)])
def test_a_gpu_keeps_to_its_preference_unless_its_work_is_set(owld, work, taken):
    owld.use_devices(2)
    owld.fault("gpu 0", "hang")
    owld.fault("gpu 1", "hang")
    owld.configure(f"[gpu 1]\npreference = tf\nwork = {work}\n", preference="first-test")
    owld.start()
    wait_for(lambda: all(gpu["state"] == "idle" for gpu in owld.status()["gpus"]))
    owld.add(19991, 19993, "Factor=1277,70,71")
    assert wait_for(lambda: owld.gpu(1)["job"])["exponent"] == taken
