"""The HTTP listener: its status, its page in a real browser, and many nodes at once."""

import json
import shutil
import socket
import subprocess
import urllib.error
import urllib.request
from html.parser import HTMLParser

import pytest
from harness import PATIENCE, wait_for

MARKUP = "<img src=x onerror=alert(1)><b id=evil>&amp;"
needs_browser = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")


@pytest.fixture
def addresses():
    """Three addresses on which nothing listens. A socket that is only bound keeps each ours."""
    holders = [socket.socket() for _ in range(3)]
    for holder in holders:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
    yield [f"127.0.0.1:{holder.getsockname()[1]}" for holder in holders]
    for holder in holders:
        holder.close()


def fetch(address, path, data=None):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}{path}", data, timeout=PATIENCE) as reply:
        return reply.read().decode()


class Page(HTMLParser):
    """The page once its script has run: its text, and its elements with their attributes."""

    def __init__(self, owld, address):
        super().__init__()
        self.text, self.elements = "", []
        browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server"]
        browser += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser += [f"--user-data-dir={owld.home}/browser", "--virtual-time-budget=2000"]
        command = [*browser, "--dump-dom", f"http://{address}/"]
        self.feed(subprocess.check_output(command, text=True, timeout=PATIENCE))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_it_shows_and_never_changes(owld, addresses):
    owld.configure(metrics_listen=addresses[0])
    owld.start()
    assert json.loads(fetch(addresses[0], "/status.json"))["pid"] == owld.process.pid
    assert "<title>owld</title>" in fetch(addresses[0], "/")
    for path, data, code in [("/status.json", b"{}", 405), ("/other", None, 404)]:
        with pytest.raises(urllib.error.HTTPError) as refusal:
            fetch(addresses[0], path, data)
        assert refusal.value.code == code


def test_a_mute_node_holds_up_neither_other_requests_nor_a_stop(owld, addresses):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        owld.configure(metrics_listen=addresses[0], nodes=f"127.0.0.1:{mute.getsockname()[1]}")
        owld.start()
        host, port = addresses[0].split(":")
        with socket.create_connection((host, port)) as waiting:
            waiting.sendall(b"GET /nodes.json HTTP/1.0\r\n\r\n")
            with mute.accept()[0]:
                assert "owld_healthy 1" in fetch(addresses[0], "/metrics")
                owld.stop()


def test_nothing_that_it_serves_holds_a_credential(owld, server, addresses):
    for exponent in (1277, 19993, 19991):
        server.ledger.offer(150, 150, exponent, sf=60, saved=0)
    owld.join(server, metrics_listen=addresses[0], nodes=addresses[0]).fault("gpu 0", "slow")
    owld.start()

    def details_if_credited():
        details = json.loads(fetch(addresses[0], "/details.json"))
        return details["totals"]["credit"] and details["queue"] and details

    details = wait_for(details_if_credited)
    assert [job["work"] for job in details["recent"]] == ["PRP M1277"]
    secrets = {request.query.get(key) for request in server.requests for key in "kg"} - {None}
    assert len(secrets) >= 2
    paths = ["/", "/metrics", "/status.json", "/details.json", "/nodes.json"]
    served = "".join(fetch(addresses[0], path) for path in paths).lower()
    assert [secret for secret in secrets if len(secret) == 32 and secret.lower() in served] == []


def test_recent_results_are_named_for_what_was_done_and_have_every_factor(owld, addresses):
    finds = [{"status": "F", "worktype": "ECM", "factors": [f], "b1": 50} for f in ("503", "54217")]
    owld.place_job("finished", 1, "ECM=1,2,251,-1,50,50", results=finds, finished=1, local=True)
    pm1 = {"status": "NF", "worktype": "P-1", "b1": 20}
    owld.place_job("reported", 2, "PRP=1,2,1277,-1,60,1", results=[pm1], finished=2, accepted=1)
    owld.configure(metrics_listen=addresses[0])
    owld.start()
    recent = json.loads(fetch(addresses[0], "/details.json"))["recent"]
    assert [[job[key] for key in ("work", "b1", "factors", "state")] for job in recent] == [
        ["P-1 M1277", 20, [], "reported"],
        ["ECM M251", 50, ["503", "54217"], "local"],
    ]


def test_ecm_has_a_speed_to_plot_and_to_scrape(owld, addresses):
    owld.configure(metrics_listen=addresses[0])
    owld.start().add("ECM=1,2,1277,-1,2000,20000,100000")
    wait_for(lambda: any(fetch_trend(addresses[0], "seconds_per_curve")))
    assert not any(fetch_trend(addresses[0], "ghz_days_per_day"))
    assert 'owld_gpu_curve_seconds{gpu="0"} ' in fetch(addresses[0], "/metrics")


def test_owlctl_shows_many_nodes_and_marks_the_dead(owld, addresses):
    owld.configure(metrics_listen=addresses[0])
    owld.start()
    wait_for(lambda: owld.gpu()["state"] == "idle")
    listed = f"{addresses[0]}, {addresses[1]}  # spare\r\nhttp://{addresses[0]}/elsewhere\n"
    lines = owld.ctl("status", "--nodes", listed, check=1).stdout.split("\n\n")
    assert lines[0] == "3 nodes, 2 DOWN; 0 of 1 GPU working"
    rows = " ".join(lines[1].split())
    assert f"{addresses[0]} {socket.gethostname()}: 0 of 1 CPU device working, 1 idle" in rows
    assert f"{addresses[1]} DOWN: " in rows

    (node,) = json.loads(owld.ctl("status", "--json", "--nodes", addresses[0]).stdout)["nodes"]
    assert node["status"]["pid"] == owld.process.pid


@pytest.mark.parametrize("listed", ["", "localhost:port", "ftp://localhost", "me:secret@localhost"])
def test_a_bad_list_of_nodes_is_refused(owld, listed):
    assert "such as node1" in owld.ctl("status", "--nodes", listed, check=2).stderr


@needs_browser
def test_the_page_shows_the_farm_and_names_stay_text(owld, addresses):
    owld.configure(metrics_listen=addresses[0], nodes=" ".join(addresses[:2]))
    owld.fit_sensors("a", celsius=71, milliwatts=312_000)
    owld.fault("name", MARKUP)
    owld.fault("host", MARKUP)
    owld.start().add("Factor=397,1,20", 'PRP=1,2,1637,-1,"81679753"')
    owld.drain()
    owld.fault("gpu 0", "slow")
    owld.add(19991, 19993, "ECM=1,2,1277,-1,50000")
    wait_for(lambda: any(fetch_trend(addresses[0], "us_per_iteration")))

    page = Page(owld, addresses[0])
    shown = [
        "all is well",
        "PRP M19991",
        "PRP M19993",
        "ECM M1277 B1=50,000",
        "~",
        "71\xa0°C",
        "factor 2383",
        "prime cofactor",
        "2 nodes, 1 DOWN",
    ]
    assert [text for text in [*shown, f"0 {MARKUP}"] if text not in page.text] == []
    assert page.text.count(MARKUP) == 4  # the title, the heading, the card and the node
    assert [tag for tag, attrs in page.elements if tag == "img" or attrs.get("id") == "evil"] == []
    plots = [attrs["aria-label"] for tag, attrs in page.elements if tag == "svg"]
    assert plots == ["Time for a squaring", "Heat", "Power"]
    loaded = [
        attrs.get("src") or attrs["href"]
        for tag, attrs in page.elements
        if tag in ("script", "link")
    ]
    assert loaded == ["page.css", "page.js"]


def fetch_trend(address, figure):
    return json.loads(fetch(address, "/details.json"))["trends"]["gpus"][0][figure]
