"""The HTTP side of the test server, with the faults that it can inject."""

import contextlib
import json
import random
import re
import ssl
import subprocess
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from .ledger import Ledger
from .proofs import ProofStore
from .rules import Refusal, require
from .tf1g import Tf1g

URL_MOST = 4096
ROUTES = {
    ("GET", "/proof_upload/"): "offer",
    ("POST", "/proof_upload/"): "chunk",
    ("GET", "/proof_get_data/"): "start",
    ("POST", "/tf1G.php"): "tf1g",
    ("POST", "/submit-results.php"): "submit",
}


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Request:
    route: str  # a value of ROUTES, a transaction, or for `ga` also "cert" and "recover"
    query: dict[str, str]
    agent: str
    time: float
    code: int = 0  # of the refusal, if there was one
    detail: str = ""
    fault: object = None


# An int is an error code and a Reply takes the place of the real one; the request then has no
# effect. With the others it has, and then:
#   "slow"      the reply comes late, in pieces
#   "stall"     half of the reply comes, and the connection stays open
#   "cut"       half of the reply comes, and the connection closes
#   "lost"      the connection closes
#   a function  changes the reply
Fault = int | str | Reply | Callable[[Reply], Reply]

HTTP_500 = Reply(b"<h1>Internal Server Error</h1>", 500)
PASSING_FAULTS: list[Fault] = [HTTP_500, "slow", "cut", "lost"]
PASSING_CODES = [3, 11, 13, 32, 34]


def lines_reply(fields: dict) -> Reply:
    fields = {"pnErrorResult": 0, "pnErrorDetail": "SUCCESS"} | fields
    return Reply("".join(f"{k}={v}\n" for k, v in fields.items()).encode() + b"==END==\n")


def parse_multipart(body: bytes, content_type: str) -> dict[str, tuple[bytes, bool]]:
    """Each part's content by its name, and whether it has a file name."""
    boundary = re.fullmatch(r"multipart/form-data; boundary=(.+)", content_type)
    require(boundary, "not multipart", 400)
    parts = {}
    for part in (b"\r\n" + body).split(b"\r\n--" + boundary[1].encode())[1:-1]:
        head, _, content = part.partition(b"\r\n\r\n")
        parts[re.search(rb'; name="([^"]*)"', head)[1].decode()] = (content, b"filename=" in head)
    return parts


def make_certificate(folder: Path) -> tuple[Path, Path]:
    """A self-signed certificate for 127.0.0.1 and two names of it, and its key."""
    pem, key = folder / "cert.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = "IP:127.0.0.1,DNS:primenet.localhost,DNS:www.primenet.localhost"
    options = ["-addext", f"subjectAltName={names}", "-out", pem, "-keyout", key]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    return pem, key


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def do_GET(self):
        size = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(size)
        if len(body) == size:
            self.deliver(*self.server.owner.respond(self, body))

    do_POST = do_GET

    def deliver(self, reply: Reply, fault: Fault | None):
        self.close_connection |= fault in ("stall", "cut", "lost")
        if fault == "lost":
            return
        self.send_response(reply.status)
        headers = {"Content-Type": "text/html", "Content-Length": str(len(reply.body))}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        half = len(reply.body) // 2
        self.wfile.write(reply.body[:half])
        if fault in ("slow", "stall"):
            self.server.owner.stopped.wait(0.3 if fault == "slow" else None)
        if fault not in ("stall", "cut"):
            self.wfile.write(reply.body[half:])


class Server:
    """All three services on one loopback port. `tls` names a certificate's file and its key's."""

    def __init__(self, tls: tuple[Path, Path] | None = None):
        self.ledger = Ledger()
        self.proofs = ProofStore(self.ledger)
        self.tf1g = Tf1g()
        self.requests: list[Request] = []
        self.lock = threading.RLock()
        self.stopped = threading.Event()
        self.observer: Callable[[Request], None] = lambda _: None
        self.poison: Callable[[Request], bool] = lambda _: False  # those that always fail
        self._faults: dict[str, deque[Fault | None]] = defaultdict(deque)
        self._chaos, self._dice = 0.0, random.Random()
        self._tls, self._port = tls, 0
        self.start()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._port}/"
        self.upload_url = self.url  # where it tells a client to send a proof's chunks

    def settings(self) -> dict[str, str]:
        """The configuration that keeps all of owld's traffic here."""
        return {"primenet_url": f"{self.url}v5server/", "proof_url": self.url, "tf1g_url": self.url}

    def start(self) -> None:
        self.stopped.clear()
        self._httpd = ThreadingHTTPServer(("127.0.0.1", self._port), Handler)
        self._httpd.owner, self._port = self, self._httpd.server_port
        if self._tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self._tls)
            self._httpd.socket = context.wrap_socket(
                self._httpd.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=self._httpd.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self) -> None:
        """Refuses connections until `start`, and keeps its books."""
        if not self.stopped.is_set():
            self.stopped.set()
            self._httpd.shutdown()
            self._httpd.server_close()

    def inject(self, route: str, *faults: Fault | None) -> None:
        """The next requests of this route meet these faults in turn; None lets one pass."""
        self._faults[route].extend(faults)

    def forget_faults(self) -> None:
        self._faults.clear()

    def cause_chaos(self, rate: float, seed: int) -> None:
        """That share of all requests meets a fault of the kind that passes."""
        self._chaos, self._dice = rate, random.Random(seed)

    def seen(self, route: str) -> list[Request]:
        return [each for each in self.requests if each.route == route]

    def complaints(self) -> list[Request]:
        """The requests that were malformed."""
        codes = (4, 5, 7, 44, 45, 48, 400, 413, 416)
        return [each for each in self.requests if each.code in codes and each.fault is None]

    def _next_fault(self, route: str) -> Fault | None:
        if self._faults[route]:
            return self._faults[route].popleft()
        if self._dice.random() < self._chaos:
            return self._dice.choice(
                PASSING_FAULTS + PASSING_CODES * (route not in ROUTES.values())
            )
        return None

    def _serve(self, request: Request, body: bytes, content_type: str) -> Reply:
        route, query = request.route, request.query
        if route == "start":
            return Reply(self.proofs.start_value(query))
        if route == "offer":
            answer = self.proofs.offer(query, self.upload_url)
        elif route == "chunk":
            parts = parse_multipart(body, content_type)
            require(list(parts) == ["Data"] and not parts["Data"][1], "expected one part", 400)
            answer = self.proofs.chunk(query, parts["Data"][0])
        elif route == "tf1g":
            query |= parse_qsl(body.decode())
            answer = self.tf1g.request(query)
        elif route == "submit":
            parts = parse_multipart(body, content_type)
            require(query == {"json": "1"} and parts["results_file"][1], "expected a file", 400)
            answer = self.tf1g.submit({name: part[0].decode() for name, part in parts.items()})
        else:
            return lines_reply(self.ledger.transact(query))
        return Reply((answer if isinstance(answer, str) else json.dumps(answer)).encode())

    def respond(self, handler: Handler, body: bytes) -> tuple[Reply, Fault | None]:
        url = urlsplit(handler.path)
        pairs = parse_qsl(url.query, keep_blank_values=True)
        query = dict(pairs)
        route = ROUTES.get((handler.command, url.path))
        is_transaction = (handler.command, url.path) == ("GET", "/v5server/")
        if is_transaction:
            route = query.get("t", "")
            if route == "ga":
                route = "recover" if "a" in query else "cert" if "cert" in query else route
        request = Request(route or url.path, query, handler.headers["User-Agent"], time.monotonic())

        with self.lock:
            fault = HTTP_500 if self.poison(request) else self._next_fault(request.route)
            request.fault = fault
            try:
                require(route is not None, "no such page", 404)
                if isinstance(fault, int):
                    self.ledger.upset(query, fault)
                    raise Refusal(fault, "injected")
                well_formed = len(handler.path) < URL_MOST and len(query) == len(pairs)
                require(well_formed, "too long, or a name twice", 7 if is_transaction else 400)
                content_type = handler.headers.get("Content-Type", "")
                reply = (
                    fault if isinstance(fault, Reply) else self._serve(request, body, content_type)
                )
            except Refusal as refusal:
                code, detail = request.code, request.detail = refusal.code, refusal.detail
                if route == "ar" and code not in PASSING_CODES:
                    self.ledger.refused_lines.add(query.get("m", ""))
                if is_transaction:
                    reply = lines_reply({"pnErrorResult": code, "pnErrorDetail": detail})
                else:
                    error = {"error_status": code, "error_description": detail}
                    reply = Reply(json.dumps(error).encode(), code)
            self.requests.append(request)
            self.observer(request)
        return (fault(reply) if callable(fault) else reply), fault
