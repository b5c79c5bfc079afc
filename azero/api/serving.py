"""`azero serve` and `azero ui`."""

import contextlib
import os
import secrets
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from azero import wire
from azero.base.arguments import check_range
from azero.base.errors import UserError
from azero.base.files import user_paths
from azero.frontends.serving.access import Access
from azero.frontends.serving.shelf import Shelf
from azero.networks.model import Model
from azero.wire.tokens import is_loopback, published

LOOPBACK, PAGE_PORT = "127.0.0.1", 8000

Paths = Sequence[str | Path] | str | Path


@dataclass(frozen=True)
class Listening:
    address: str  # for a client, or for a browser
    port: int
    models: list[str]
    runs: list[str]


def serve(
    models: Paths = (),
    *,
    host: str = LOOPBACK,
    port: int = wire.PORT,
    token: str | None = None,
    ready: Callable[[Listening], None] = lambda listening: None,
    stop: threading.Event | None = None,
) -> None:
    """Serves the shipped and named models, and these files, runs and folders of runs.

    It calls `ready` once it listens, and goes on until Ctrl-C or `stop`. The default `token` is
    that of `AZERO_TOKEN`, or else a new one, which this user's clients find by themselves.
    """
    from azero.frontends.serving.server import Server

    access, shelf = _access(host, port, token), Shelf(_existing(models))
    with access.listen() as listener:
        port = listener.getsockname()[1]
        with contextlib.nullcontext() if _chosen(token) else published(access.token, port):
            ready(Listening(access.address(port), port, list(shelf.entries), list(shelf.runs)))
            Server(shelf, access, listener).run(stop or threading.Event())


def ui(
    runs: Paths = (),
    *,
    suites: Paths = (),
    host: str = LOOPBACK,
    port: int = PAGE_PORT,
    token: str | None = None,
    ready: Callable[[Listening], None] = lambda listening: None,
    stop: threading.Event | None = None,
) -> None:
    """Serves the web page for these runs, folders of runs and model files, or else for `runs/`.

    `suites` are files to offer beside the named ones. `ready` and `stop` are as for `serve`.
    """
    from azero.frontends.web.app import make_app, run_app
    from azero.frontends.web.suite_pages import Suites

    access, shelf = _access(host, port, token), Shelf(_existing(runs) or [Path("runs").absolute()])
    app = make_app(shelf, Suites(user_paths(suites)), access)
    with access.listen() as listener:
        port = listener.getsockname()[1]
        address = f"http://{access.address(port)}/#token={access.token}"
        ready(Listening(address, port, list(shelf.entries), list(shelf.runs)))
        run_app(app, listener, stop or threading.Event())


def _access(host: str, port: int, token: str | None) -> Access:
    check_range("port", port, 0, 65_535)
    if not _chosen(token) and not is_loopback(host):
        raise UserError(
            f"other machines can reach --host {host!r}, so it needs a token: "
            f"set {wire.TOKEN_VARIABLE}=$(openssl rand -hex 16)"
        )
    return Access(host, port, _chosen(token) or secrets.token_hex(16))


def _chosen(token: str | None) -> str:
    return os.environ.get(wire.TOKEN_VARIABLE, "") if token is None else token


def _existing(given: Paths) -> list[Path]:
    for path in (paths := user_paths(given)):
        if path.is_file():
            Model.load(path)
        elif not path.is_dir():
            raise UserError(
                f"there is no run, folder of runs or model file at {path}. "
                "Pretrained and named models are listed without being asked for."
            )
    return list(dict.fromkeys(path.absolute() for path in paths))
