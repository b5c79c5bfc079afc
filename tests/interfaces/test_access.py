"""Whom the page's server turns away, and its limits."""

import asyncio
import contextlib
import http.client
import json
import socket
import threading

import pytest

import azero
from azero.frontends.serving.access import Access
from azero.frontends.web import STATIC, connections, turns
from azero.frontends.web.guard import MAX_BODY_BYTES, Guard
from support.processes import wait_until
from support.servers import TOKEN, Http, running


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with running(azero.ui, tmp_path_factory.mktemp("runs")) as listening:
        yield Http(listening)


def test_the_token_may_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("AZERO_TOKEN", TOKEN)
    with running(azero.ui) as listening:
        assert listening.address.endswith(TOKEN)
        assert Http(listening).call("runs")[0] == 200


def test_on_loopback_only_the_printed_address_lets_one_in(api):
    assert api.call("runs")[0] == 200
    for key in ("", "Bearer ", f"Bearer {TOKEN}"):
        assert api.raw("api/v1/runs", headers={"Authorization": key})[0] == 401
    with running(azero.ui) as listening:
        assert Http(listening).key != api.key


def unfinished_requests(api):
    key = api.key["Authorization"]
    head = f"POST /api/v1/open?game=go HTTP/1.1\r\nHost: localhost\r\nAuthorization: {key}\r\n"
    whole = "GET /icon.svg HTTP/1.1\r\nHost: localhost\r\n\r\n"
    return [b"", head.encode(), f"{head}Content-Length: 9\r\n\r\n(;".encode(), f"{whole}G".encode()]


def sending(api, data):
    sender = socket.create_connection(("127.0.0.1", connection(api).port), timeout=120)
    sender.sendall(data)
    return sender


def test_unfinished_requests_lock_nobody_out(api, caplog, monkeypatch):
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 3600)
    with contextlib.ExitStack() as stack:
        for data in unfinished_requests(api)[:3] * connections.MAX_CONNECTIONS:
            stack.enter_context(sending(api, data))
        wait_until(lambda: api.raw("")[0] == 200)
    assert api.call("runs")[0] == 200
    assert not caplog.records


def test_an_unfinished_request_times_out(api, monkeypatch):
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 0.2)
    for data in unfinished_requests(api):
        with sending(api, data) as sender:
            assert sender.makefile("rb").read().count(b"HTTP/1.1") == (b"icon" in data)


def test_foreign_hosts_and_origins_are_refused(api):
    def status(**headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return api.raw("api/v1/runs", headers=headers)[0]

    assert status(Host="localhost:1234", Origin="http://localhost:1234") == 200  # through a tunnel
    assert status(Host="[::1]:80") == status(Origin=api.root.rstrip("/")) == 200
    for host in (
        "site.example",
        "127.0.0.1.site.example",
        "localhost@site.example",
        "192.0.2.1",
        "",
    ):
        assert status(Host=host) == 403
    for origin in ("http://site.example", "null", "http://127.0.0.1:1"):
        assert status(Origin=origin) == 403
    assert status(Sec_Fetch_Site="cross-site") == 403
    assert "default-src 'self'" in api.raw("")[1]["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("host", "token", "status"),
    [("192.0.2.1:80", TOKEN, 200), ("192.0.2.1:80", "", 401), ("site.example", TOKEN, 403)],
)
def test_on_a_public_address_a_request_needs_the_token(host, token, status):
    """The guard alone: nothing listens."""
    sent = []

    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "headers": []})

    async def send(message):
        sent.append(message)

    headers = [(b"host", host.encode()), (b"authorization", f"Bearer {token}".encode())]
    scope = {"type": "http", "path": "/api/v1/runs", "headers": headers}
    asyncio.run(Guard(app, Access("0.0.0.0", 0, TOKEN))(scope, None, send))
    assert sent[0]["status"] == status


def connection(api):
    return http.client.HTTPConnection(api.root.removeprefix("http://").rstrip("/"))


@pytest.mark.parametrize(
    ("header", "status"),
    [(("Content-Length", MAX_BODY_BYTES + 1), 413), (("Transfer-Encoding", "chunked"), 411)],
)
def test_a_large_body_is_refused_before_it_is_sent(api, header, status):
    (sender := connection(api)).putrequest("POST", "/api/v1/open?game=go")
    for name, value in (header, *api.key.items()):
        sender.putheader(name, value)
    sender.endheaders()
    assert sender.getresponse().status == status
    sender.close()


def test_searches_are_limited_and_end_with_their_clients(api, monkeypatch):
    stops, run, release = [], turns.Driver.run, threading.Event()

    def slow(driver, states, limits):
        stops.append(limits.stop)
        release.wait()
        return run(driver, states, limits)

    monkeypatch.setattr(turns.Driver, "run", slow)
    senders = [connection(api) for _ in range(turns.MAX_SEARCHES)]
    body = json.dumps({"game": "tic_tac_toe"})
    headers = {"Content-Type": "application/json"} | api.key
    try:
        for sender in senders:
            sender.request("POST", "/api/v1/move", body, headers)
        assert api("position", {"game": "tic_tac_toe"})["mover"] == 0
        assert api.call("move", {"game": "tic_tac_toe", "opponent": "random"})[0] == 429
        for sender in senders:
            sender.close()
        wait_until(lambda: stops and stops[0]())
    finally:
        release.set()
    wait_until(lambda: api.call("move", {"game": "tic_tac_toe", "opponent": "random"})[0] == 200)


def test_the_page_needs_no_other_host():
    for path in STATIC.iterdir():
        assert "://" not in path.read_text().replace("http://www.w3.org/2000/svg", ""), path
