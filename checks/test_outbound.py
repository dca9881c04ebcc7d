"""Imports and webhooks over HTTPS, with servers on loopback under a private authority."""

import base64
import hmac
import json
import socket
import ssl
import subprocess
from collections.abc import Iterator
from queue import Queue

import pytest

from checks.receiver import answering
from checks.server import HOUSES, Refused, Server


@pytest.fixture(scope="module")
def certificates(tmp_path_factory: pytest.TempPathFactory):
    """The authority's file, and a server's context whose certificate is for `localhost`."""
    folder = tmp_path_factory.mktemp("certificates")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
    for arguments in [
        "-subj /CN=authority -keyout authority.key -out authority.crt",
        "-subj /CN=localhost -CA authority.crt -CAkey authority.key -keyout own.key -out own.crt "
        "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
    ]:
        subprocess.run((new + arguments).split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "own.crt", folder / "own.key")
    return folder / "authority.crt", context


@pytest.fixture(scope="module")
def trusting(tmp_path_factory: pytest.TempPathFactory, certificates) -> Iterator[Server]:
    options = ["--import-host", "localhost", "--client-timeout", "1"]
    env = {"SSL_CERT_FILE": str(certificates[0])}
    with Server(tmp_path_factory.mktemp("trusting"), *options, env=env) as server:
        server.session.headers["Connection"] = "close"
        yield server


def files(request):
    """`/to/URL` redirects there."""
    if request.path.startswith("/to/"):
        return 302, {"Location": request.path.removeprefix("/to/")}, b""
    whole = HOUSES.read_bytes()
    declared = {"Content-Length": str(len(whole) + (request.path == "/cut.csv"))}
    return 200, declared, whole


def fetch(server: Server, url: str):
    return server.call("POST", "/v1/datasets/import", json={"url": url})


def test_imports_over_https_and_through_redirects(trusting: Server, certificates) -> None:
    with answering(files, certificates[1]) as secure, answering(files) as plain:
        file = f"https://localhost:{secure}/houses.csv"
        for url in [file, f"http://localhost:{plain}/to/https://localhost:{secure}/to/{file}"]:
            dataset = fetch(trusting, url)
            stored = trusting.request("GET", f"/v1/datasets/{dataset['id']}/file").content
            assert (dataset["name"], stored) == ("houses", HOUSES.read_bytes())
        with pytest.raises(Refused, match="--import-host"):
            fetch(trusting, f"https://localhost:{secure}/to/https://127.0.0.1:{secure}/houses.csv")
        with pytest.raises(Refused, match="could not be fetched"):
            fetch(trusting, f"https://localhost:{secure}/cut.csv")


def test_refuses_a_certificate_that_does_not_hold(start_server, certificates) -> None:
    authority, context = certificates
    allowed = ["--import-host", "localhost,127.0.0.1"]
    with answering(files, context) as port:
        with pytest.raises(Refused, match="UnknownIssuer"):
            fetch(start_server(*allowed), f"https://localhost:{port}/houses.csv")
        server = start_server(*allowed, env={"SSL_CERT_FILE": str(authority)})
        with pytest.raises(Refused, match="not valid for name"):
            fetch(server, f"https://127.0.0.1:{port}/houses.csv")


def test_gives_up_on_a_handshake_that_hangs(trusting: Server) -> None:
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(Refused, match="in time"):
        fetch(trusting, f"https://localhost:{silent.getsockname()[1]}/houses.csv")


def test_a_webhook_from_the_command_line_is_signed(trusting: Server, certificates) -> None:
    """The signature is computed here as the Standard Webhooks specification gives it."""
    received = Queue()

    def receive(request):
        received.put((request.headers, request.rfile.read(int(request.headers["Content-Length"]))))
        return 204, {}, b""

    with answering(receive, certificates[1]) as port:
        made = trusting.cli("webhooks", "create", f"https://localhost:{port}/", check=True)
        [webhook] = json.loads(trusting.cli("webhooks", "--json").stdout)["items"]
        trusting.cli("webhooks", "test", webhook["id"], check=True)
        headers, body = received.get(timeout=60)
    key = base64.b64decode(made.stdout.strip().removeprefix("whsec_"))
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    expected = base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    assert headers["webhook-signature"] == f"v1,{expected}"
    assert "webhook.test" in trusting.cli("webhooks", "deliveries", webhook["id"]).stdout
