"""Real servers on loopback: one that stands in for Slack, PagerDuty and a webhook, one for StatsD and one for S3."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, UDPServer

import httpx

SPARK = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "3",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.session.timeZone": "America/Lima",
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.statuses.get(self.path, 202 if self.path == "/v2/enqueue" else 200)
        status = (status.pop(0) if status else 200) if isinstance(status, list) else status
        self.server.tries.append(self.path)
        if status < 300:
            self.server.received.setdefault(self.path, []).append(body)
        answer = json.dumps({"dedup_key": body["dedup_key"]}).encode() if "dedup_key" in body else b"ok"
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After", self.server.retry_after)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


@contextmanager
def http_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.statuses = {}, {}
        server.tries, server.retry_after = [], "0"
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def statsd_server():
    class Datagram(BaseRequestHandler):
        def handle(self):
            self.server.received.extend(self.request[0].decode().splitlines())

    with UDPServer(("127.0.0.1", 0), Datagram) as server:
        server.received = []
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def s3_server():
    """Gives an Airflow connection to it. It has the bucket "data"."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    httpx.put(f"{url}/data", trust_env=False).raise_for_status()
    extra = {"endpoint_url": url, "region_name": "us-east-1"}
    try:
        yield {"conn_type": "aws", "login": "testing", "password": "testing", "extra": extra}
    finally:
        server.stop()


class S3Proxy(BaseHTTPRequestHandler):
    """Lists times to the millisecond, as MinIO does. Each conditional write takes the next of its ``faults``."""

    protocol_version = "HTTP/1.1"

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = next(self.server.faults, None) if self.command == "PUT" and "If-None-Match" in self.headers else None
        if fault != 409:
            headers = {name: value for name, value in self.headers.items() if name != "Expect"}
            real = httpx.request(
                self.command, self.server.target + self.path, headers=headers, content=body, trust_env=False
            )
        if fault:
            code = "ConditionalRequestConflict" if fault == 409 else "InternalError"
            real = httpx.Response(fault, content=f"<Error><Code>{code}</Code><Message>Try again</Message></Error>")
        content = re.sub(rb"\.000Z</LastModified>", b".123Z</LastModified>", real.content)
        self.send_response(real.status_code)
        for name, value in real.headers.items():
            if name not in ("connection", "date", "server"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward  # noqa: N815
    log_message = Handler.log_message


@contextmanager
def s3_behind_a_proxy():
    """A fault of 500 comes after the write has landed, and one of 409 in place of it."""
    with s3_server() as connection, ThreadingHTTPServer(("127.0.0.1", 0), S3Proxy) as proxy:
        proxy.target, proxy.faults = connection["extra"]["endpoint_url"], iter(())
        connection["extra"]["endpoint_url"] = f"http://127.0.0.1:{proxy.server_port}"
        proxy.connection = connection
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        yield proxy
        proxy.shutdown()
