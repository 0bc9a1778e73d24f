"""Servers that refuse, fail, vanish or misbehave, and a daemon that dies."""

import json
import random
import socket
import socketserver
import threading
import time

import pytest
from harness import PATIENCE, expected, primes, read_record, verdict, wait_for, write_record
from primenet.server import HTTP_500, Reply, Server, make_certificate


def test_two_devices_deliver_everything_once_through_faults_and_kills(owld, server):
    exponents, ledger, dice = primes(4000, 8), server.ledger, random.Random(1)
    for exponent in exponents:
        ledger.offer(150, 150, exponent, sf=60, saved=0)
    server.cause_chaos(0.1, seed=1)
    owld.use_devices(2)
    owld.join(server, cert_percent=100, max_assignments=2)

    def is_over():
        return len(ledger.certified) == len(exponents)

    def live_and_die():
        """Kills it just after some request, when it has most to lose, or as it backs off."""
        first = len(server.requests)
        last = first + dice.randrange(40)
        owld.spawn()
        wait_for(lambda: server.requests[first:])
        wait_for(
            lambda: server.requests[last:] or time.monotonic() > server.requests[-1].time + 0.3
        )
        time.sleep(dice.random() * 0.005)
        owld.kill()
        return is_over()

    wait_for(live_and_die, timeout=5 * PATIENCE)
    server.cause_chaos(0, seed=1)
    wait_for(owld.start().is_delivered)

    assert sorted(ledger.certified) == exponents
    assert len(ledger.in_state("reported")) == len(ledger.assignments) == 2 * len(exponents)
    assert all(len(lines) == 1 for lines in ledger.result_lines.values())
    assert sorted(map(json.dumps, owld.results())) == sorted(map(json.dumps, ledger.results))
    for result in ledger.results:
        assert "status" not in result or verdict(result) == expected("PRP", result["exponent"])
    assert owld.results(unsent=True) == []
    assert len(ledger.computers) == 1


def test_work_goes_on_while_the_server_is_down_and_is_delivered_afterwards(owld, server):
    for exponent in primes(1500, 5):
        server.ledger.offer(150, 150, exponent)
    server.inject("ar", *[HTTP_500] * 1_000_000)
    owld.join(server).start()
    wait_for(lambda: not server.ledger.stock)
    server.stop()
    server.forget_faults()

    wait_for(lambda: owld.status()["outbox"]["jobs"] == 5)
    assert "connect" in owld.ctl("sync", check=1).stderr
    assert "5 jobs waiting to be sent" in owld.status()["primenet"]["summary"]
    assert len(owld.results(unsent=True)) == 5
    server.start()
    wait_for(owld.is_delivered)
    assert len(server.ledger.in_state("reported")) == 5
    assert owld.status()["healthy"]


@pytest.mark.parametrize("code", [3, 11, 13, 99])
def test_a_result_is_repeated_after_a_fault_of_the_server(owld, server, code):
    server.inject("ar", code)
    owld.place_proof(bytes(1000))
    wait_for(owld.join(server).start().is_delivered)
    first, second = server.seen("ar")
    assert (first.code, second.code, second.query) == (code, 0, first.query)
    assert second.time - first.time >= 0.5
    assert owld.notices() == {}


@pytest.mark.parametrize("code", [7, 44])
def test_work_that_the_server_does_not_reserve_runs_without_an_id(owld, server, code):
    server.inject("ra", code)
    owld.join(server).start().request("pause")
    owld.add(1277)
    wait_for(lambda: "N/A" in owld.queue()[0]["line"])
    owld.request("resume")
    wait_for(owld.is_delivered)
    assert [request.query["k"] for request in server.seen("ar")] == ["0"]
    assert len(server.seen("ra")) == len(server.ledger.results) == 1


def test_retries_back_off_and_honour_retry_after(owld, server):
    server.inject("uc", 3, 11, Reply(status=503, headers={"Retry-After": "1000"}))
    owld.join(server).start()
    wait_for(lambda: "503" in (owld.status()["primenet"]["trouble"] or ""))
    first, second, third = (request.time for request in server.requests)
    assert second - first >= 0.5
    assert third - second >= 1
    assert 800 < owld.status()["primenet"]["retry_seconds"] <= 1000


@pytest.mark.parametrize(
    ("route", "fault"),
    [("ga", "lost"), ("ra", "cut"), ("ga", "stall"), ("ga", lambda _: Reply(b"x" * (1 << 21)))],
)
def test_an_assignment_whose_reply_is_lost_is_recovered(owld, server, route, fault):
    server.inject(route, fault)
    if route == "ga":
        server.ledger.offer(150, 150, 1277)
    owld.join(server, network_timeout="1s" if fault == "stall" else "3m").start()
    if route == "ra":
        owld.request("pause")
        owld.add(1277)
        wait_for(lambda: owld.queue()[0]["assigned"])
        owld.request("resume")
    wait_for(lambda: server.ledger.in_state("reported"))
    assert len(server.ledger.assignments) == len(owld.results()) == 1


@pytest.mark.parametrize(("code", "computers"), [(30, 2), (32, 1), (33, 2), (34, 1)])
def test_it_registers_again_when_told_to(owld, server, code, computers):
    server.ledger.offer(150, 150, 1277)
    server.inject("ga", code)
    owld.join(server).start()
    wait_for(lambda: server.ledger.results)
    assert len(server.ledger.computers) == computers
    assert [request.code for request in server.requests if request.code not in (0, 40)] == [code]


@pytest.mark.parametrize(
    ("route", "code", "advice"),
    [
        ("uc", 9, "administrators to admit"),
        ("uc", 7, "administrators to admit"),
        ("uc", 4, "Upgrade"),
        ("uc", 5, "Upgrade"),
        ("uc", 21, "Correct `user`"),
        ("ar", 31, "Upgrade"),
    ],
)
def test_a_refusal_of_the_client_keeps_results_and_says_what_to_do(
    owld, server, route, code, advice
):
    server.inject(route, code)
    owld.join(server).start().add("PRP=N/A,1,2,1277,-1")
    wait_for(lambda: advice in str(owld.notices()) and owld.status()["outbox"]["jobs"])
    assert len(owld.results(unsent=True)) == 1
    assert owld.status()["primenet"]["retry_seconds"] > 3600

    owld.ctl("sync")
    wait_for(owld.is_delivered)
    assert owld.notices() == {}
    assert len(server.ledger.results) == 1


def test_an_obsolete_version_stays_silent_and_a_batch_run_fails(owld, server):
    owld.place_proof(bytes(1000))
    server.inject("uc", 31)
    for _ in range(2):
        assert "cannot be reported" in owld.join(server).owld("--until-done", check=1).stderr
    assert len(server.requests) == 1


@pytest.mark.parametrize("code", [4, 5, 7, 9, 40, 43, 45, 48])
def test_a_refused_result_is_kept_shown_and_can_be_resent(owld, server, code):
    server.ledger.offer(150, 150, 1277)
    server.inject("ar", code)
    owld.join(server).start()
    wait_for(lambda: f"error {code}" in str(owld.notices()))
    owld.stop()
    owld.start().request("sync")
    assert f"error {code}" in owld.ctl("status", check=None).stdout
    assert json.loads(owld.ctl("results", "--unsent").stdout)["exponent"] == 1277
    assert len(list(owld.state.glob("refused/*/proof"))) == len(server.seen("ar")) == 1

    owld.ctl("sync", "--resend")
    wait_for(owld.is_delivered)
    assert [upload.verdict for upload in server.proofs.uploads] == ["valid"]
    assert (server.seen("ar")[1].query["k"] == "0") == (code == 43)
    assert (owld.notices(), owld.results(unsent=True)) == ({}, [])


@pytest.mark.parametrize("code", [40, 43, 47])
def test_a_result_repeated_after_a_lost_reply_still_gets_its_proof_through(owld, server, code):
    server.ledger.offer(150, 150, 1277)
    server.ledger.repeat_code = code
    server.inject("ar", "lost")
    owld.join(server).start()
    owld.urge(lambda: server.proofs.uploads and owld.is_delivered())
    assert [request.code for request in server.seen("ar")] == [0, code]
    assert (owld.notices(), owld.results(unsent=True)) == ({}, [])


def test_a_result_that_always_fails_holds_up_no_other(owld, server):
    server.poison = lambda request: request.query.get("n") == "1277"
    owld.join(server).start().add("PRP=N/A,1,2,1277,-1", "PRP=N/A,1,2,1283,-1")
    wait_for(lambda: server.proofs.uploads and server.seen("ga"))
    wait_for(lambda: [result["exponent"] for result in owld.results(unsent=True)] == [1277])


@pytest.mark.parametrize(("code", "fetched", "dropped"), [(43, 1, 1), (47, 0, 1), (43, 0, 0)])
def test_cancelled_work_is_dropped(owld, server, code, fetched, dropped):
    server.inject("ap", code)
    if fetched:
        server.ledger.offer(150, 150, 19991)
    owld.fault("gpu 0", "hang")
    owld.join(server).start()
    if not fetched:
        owld.add(19991)
    wait_for(lambda: server.seen("ap") and not any(job["assigned"] for job in owld.queue()))
    assert len(owld.queue()) == 1 - dropped


def test_a_resumed_test_checks_in_with_its_progress_and_outlives_its_assignment(owld, server):
    server.ledger.offer(150, 150, 2203)
    owld.fault("gpu 0", "slow")
    owld.join(server).start()
    wait_for(lambda: owld.wait_running()["fraction"] > 0.5)
    owld.stop()
    (assignment,) = server.ledger.in_state("open")
    assignment.state = "cancelled"
    before = len(server.seen("ap"))

    owld.start()
    wait_for(lambda: server.seen("ap")[before:] and not owld.queue()[0]["assigned"])
    assert float(server.seen("ap")[before].query["p"]) > 50
    owld.fault("gpu 0", None)
    wait_for(lambda: server.ledger.results)
    assert server.seen("ar")[0].query["k"] == "0"


def test_an_assignment_that_the_disk_refuses_is_taken_up_later(owld, server):
    def fill_the_disk(reply):
        owld.fault("disk", "full")
        return reply

    server.ledger.offer(150, 150, 1277)
    server.inject("ga", fill_the_disk)
    owld.fault("disk", None)
    owld.join(server, retry_interval="0.1s").start()
    wait_for(lambda: "No space" in (owld.status()["primenet"]["trouble"] or ""))
    owld.fault("disk", None)
    owld.urge(lambda: server.ledger.in_state("reported"))


def test_results_leave_even_when_the_disk_is_full(owld, server):
    owld.fault("disk", None)
    server.inject("ar", Reply(status=503, headers={"Retry-After": "1000"}), 7)
    owld.join(server).start().add(1277, 1283)
    wait_for(lambda: server.seen("ar") and owld.status()["outbox"]["jobs"] == 2)
    owld.fault("disk", "full")
    owld.urge(lambda: server.ledger.results)


def test_a_held_assignment_is_not_given_back_for_an_odd_listing(owld, server):
    owld.fault("gpu 0", "hang")
    server.ledger.offer(150, 150, 19991)
    server.inject("ga", None, "lost")
    server.inject("recover", None, lambda reply: Reply(reply.body.replace(b"w=150", b"w=9")))
    owld.join(server).start()
    owld.urge(lambda: len(server.seen("recover")) >= 2)
    owld.request("sync")
    assert server.seen("au") == []


def test_a_damaged_identity_is_replaced_and_a_newer_one_left_alone(owld, server):
    owld.join(server).start().request("sync")
    owld.stop()
    write_record(owld.state / "primenet", "primenet", {}, version=2)
    assert "primenet" in owld.start().ctl("sync", check=1).stderr
    assert read_record(owld.state / "primenet") == {}

    (owld.state / "primenet").write_text("rubbish")
    owld.request("sync")
    assert len(server.ledger.computers) == 2


def test_a_refused_preference_falls_back_or_raises_a_notice(owld, server):
    server.ledger.preferences -= {155, 160}
    server.ledger.offer(151, 150, 1277)
    owld.use_devices(2)
    owld.join(server, "[gpu 1]\npreference = cofactor\n", preference="double-check").start()
    wait_for(lambda: server.ledger.results)
    assert "error 46" in owld.notices()["work for gpu 1"]
    assert {request.query["c"] for request in server.seen("ga")} == {"0"}


def test_a_job_that_mersenne_ca_took_before_a_crash_shifts_no_verdict(owld, server):
    results = owld.run("Factor=1000000007,1,40", "Factor=1000000009,1,40")
    for number, result in enumerate(results, 1):
        job = {"results": [result], "accepted": int(number == 1), "finished": 1, "gpu": 0}
        owld.place_job("finished", number, f"Factor=N/A,{result['exponent']},1,40", **job)
    server.tf1g.rejection = "unknown program"
    wait_for(owld.join(server).start().is_delivered)
    assert owld.results(unsent=True) == results[1:]


def test_a_removed_job_that_mersenne_ca_does_not_release_stays_removed(owld, server):
    server.tf1g.stock = [(1000000007, 80, 81)]
    owld.fault("gpu 0", "hang")
    owld.join(server, preference="tf1g", max_assignments=1).start()
    (job,) = wait_for(owld.queue)
    server.inject("tf1g", Reply(b'{"error": "not now"}'), "lost")
    owld.request("remove", job=job["job"])
    owld.urge(lambda: sum("myassignments" in each.query for each in server.seen("tf1g")) == 2)
    owld.ctl("sync", check=None)
    assert owld.queue() == []


def test_a_cert_with_no_good_start_value_is_given_back(owld, server):
    server.ledger.offer(150, 150, 1277)
    server.inject("start", *[lambda reply: Reply(reply.body[:-1] + b"\xff")] * 7, Reply(b"No", 404))
    owld.join(server, cert_percent=10).start()
    owld.urge(lambda: server.ledger.in_state("returned"))
    assert len(server.seen("start")) == 8


def test_a_cert_longer_than_its_test_is_given_back(owld, server):
    server.ledger.offer(200, 200, 1277, A=1, b=2, c=-1, ns=10**18)
    owld.join(server, cert_percent=10, max_exponent=10000).start()
    wait_for(lambda: server.ledger.in_state("returned"))
    assert server.seen("start") == []


def test_an_upload_resumes_where_it_broke_off(owld, server):
    data = random.Random(1).randbytes((6 << 20) + 10)
    proof = owld.place_proof(data)
    server.inject("offer", 507, 401)
    server.inject("chunk", "lost", 413, None, "cut")
    owld.join(server).start()
    owld.urge(owld.is_delivered)

    (upload,) = server.proofs.uploads
    assert upload.data == data
    assert sum(size for _, size in upload.chunks) == len(data)
    assert server.seen("offer")[-1].code == 409
    wait_for(lambda: not proof.exists())


def test_an_upload_keeps_to_its_rate(owld, server):
    owld.place_proof(bytes(1 << 20))
    owld.join(server, upload_rate="1 MiB").start("--until-done")
    assert owld.wait() == 0
    assert server.seen("chunk")[0].time - server.seen("offer")[0].time > 0.8


def test_a_proof_that_is_refused_again_and_again_is_left_to_the_operator(owld, server):
    owld.place_proof(bytes(1000))
    server.inject("offer", *[401] * 20)
    owld.join(server).start()
    owld.urge(lambda: owld.status()["outbox"]["refused"])
    assert "status 401" in str(owld.notices())
    assert len(server.seen("offer")) == 20
    owld.ctl("sync", "--resend")
    wait_for(lambda: server.seen("chunk"))
    assert len(server.seen("ar")) == 1


def test_a_proof_that_no_server_takes_is_kept(owld, server):
    owld.place_proof(b"weeks of work", exponent=1000000007)
    owld.join(server).start()
    wait_for(lambda: (owld.state / "reported/1").exists())
    assert (owld.state / "reported/1/proof").exists()


def test_a_damaged_proof_is_kept_and_not_sent(owld, server):
    owld.place_proof(b"rotten", md5="0" * 32)
    owld.join(server).start()
    wait_for(lambda: "damaged" in str(owld.notices()))
    assert server.seen("offer") == []
    assert (owld.state / "refused/1/proof").exists()


def test_no_reply_can_send_an_upload_or_a_credential_elsewhere(owld, server):
    other = Server()
    proof = owld.place_proof(bytes(1000))

    def divert(reply):
        return Reply(reply.body.replace(server.url.encode(), other.url.encode()))

    def redirect(status, url):
        return Reply(status=status, headers={"Location": url})

    server.inject("uc", redirect(302, f"{other.url}v5server/"))
    server.inject("offer", divert)
    server.inject("chunk", redirect(307, f"{other.url}proof_upload/"))
    server.inject("chunk", Reply(b'{"need": {"0": 999}}'), Reply(b'{"need": {"0": 1000}}'))
    owld.join(server).start()
    owld.urge(owld.is_delivered)
    other.stop()
    assert other.requests == []
    assert [size for _, size in server.proofs.uploads[0].chunks] == [1000]
    wait_for(lambda: not proof.exists())


class Tunnel(socketserver.StreamRequestHandler):
    """An HTTP proxy that connects to loopback alone."""

    def handle(self):
        port = int(self.rfile.readline().split()[1].split(b":")[1])
        while self.rfile.readline().strip():
            pass
        self.server.ports.append(port)
        with socket.create_connection(("127.0.0.1", port)) as far:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=self.pump, args=(far, self.connection), daemon=True).start()
            self.pump(self.connection, far)

    @staticmethod
    def pump(source, sink):
        try:
            while data := source.recv(1 << 16):
                sink.sendall(data)
        except OSError:
            pass


def test_https_is_verified_goes_through_a_proxy_and_is_never_downgraded(owld):
    pem, key = make_certificate(owld.home)
    server = Server(tls=(pem, key))
    server.ledger.offer(150, 150, 1277)
    server.inject("offer", lambda reply: Reply(reply.body.replace(b"https:", b"http:")))
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads, proxy.ports = True, []
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        owld.env["https_proxy"] = f"http://127.0.0.1:{proxy.server_address[1]}"

        assert "certificate" in owld.join(server).start().ctl("sync", check=1).stderr
        assert server.requests == []
        owld.join(server, ca_file=pem).request("reload")
        wait_for(lambda: server.seen("chunk"))
        owld.stop()
        proxy.shutdown()
    server.stop()
    assert len(server.seen("offer")) == 1
    assert len(proxy.ports) > len(server.requests)
