"""The page's server: its routes and files behind the guard, with every error as a message."""

import logging
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from azero.base.errors import RunError, UserError
from azero.frontends.serving.access import Access
from azero.frontends.serving.shelf import Shelf
from azero.frontends.web import STATIC
from azero.frontends.web.connections import MAX_CONNECTIONS, Connection
from azero.frontends.web.guard import Guard
from azero.frontends.web.routes import game_routes, reply, run_routes
from azero.frontends.web.suite_pages import Suites
from azero.frontends.web.turns import Turns
from azero.plugins.blame import describe, location

_CLOSING_SECONDS = 2


def make_app(shelf: Shelf, suites: Suites, access: Access) -> ASGIApp:
    app, turns = FastAPI(openapi_url=None), Turns()
    for router in (game_routes(shelf, turns), run_routes(shelf, suites, turns)):
        app.include_router(router, prefix="/api/v1")
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    expected = UserError, RunError, RequestValidationError, HTTPException, ClientDisconnect
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, _explain)
    return Guard(app, access)


def run_app(app: ASGIApp, listener: socket.socket, stop: threading.Event) -> None:
    ended = threading.Event()

    class Server(uvicorn.Server):
        async def on_tick(self, counter: int) -> bool:
            return await super().on_tick(counter) or stop.is_set() or ended.is_set()

    config = uvicorn.Config(
        app,
        log_config=None,
        log_level=logging.ERROR,
        lifespan="off",
        http=Connection,
        ws="none",
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=_CLOSING_SECONDS,
    )
    # On a thread of its own, since a notebook's main thread has an event loop already.
    with ThreadPoolExecutor(1) as thread:
        serving = thread.submit(Server(config).run, [listener])
        try:
            serving.result()
        finally:
            ended.set()


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case UserError():
            return reply({"error": str(error)}, 400)
        case RequestValidationError():
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))[:100]
            return reply({"error": f"bad request: {place}: {problem['msg']}"}, 400)
        case HTTPException():
            return reply({"error": error.detail}, error.status_code)
    if place := location(error):
        return reply({"error": f"a plug-in failed: {place}: {describe(error)}"}, 500)
    reason = str(error) if isinstance(error, RunError) else repr(error)
    return reply({"error": f"the server failed: {reason}"}, 500)
