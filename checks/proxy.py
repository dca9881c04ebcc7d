"""A reverse proxy on loopback that offers a server under a path prefix, as nginx would."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

HOP_BY_HOP = {"connection", "content-length", "transfer-encoding"}


@contextmanager
def behind_prefix(url: str, prefix: str) -> Iterator[str]:
    """Gives the address that stands for `url`. It answers 502 while the server is down."""

    class Forwarder(BaseHTTPRequestHandler):
        def forward(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, content = self.answer_to(body)
            # A browser hangs up on the requests of a page that it leaves.
            with suppress(ConnectionError):
                self.send_response_only(status)
                for name, value in headers:
                    if name.lower() not in HOP_BY_HOP:
                        self.send_header(name, value)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        def answer_to(self, body: bytes) -> tuple[int, list[tuple[str, str]], bytes]:
            if not self.path.startswith(f"{prefix}/"):
                return 404, [], b"Outside the prefix"
            headers = dict(self.headers.items()) | {"X-Forwarded-Prefix": prefix}
            try:
                with closing(HTTPConnection(url.removeprefix("http://"))) as server:
                    server.request(self.command, self.path[len(prefix) :], body or None, headers)
                    reply = server.getresponse()
                    return reply.status, reply.getheaders(), reply.read()
            except (OSError, HTTPException):
                return 502, [], b"Bad gateway"

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    class Proxy(ThreadingHTTPServer):
        request_queue_size = 64

    with Proxy(("127.0.0.1", 0), Forwarder) as proxy:
        Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{prefix}"
        finally:
            proxy.shutdown()
