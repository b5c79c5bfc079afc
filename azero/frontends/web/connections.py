"""Connections that never finish their request must not keep others out. uvicorn lets them wait."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 128
MAX_WAITING = 64  # for the rest of a request, or for the next one
REQUEST_SECONDS = 15


class Connection(H11Protocol):
    """Closed if its request does not arrive in time, or if too many newer ones are waiting too."""

    _timeout: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timeout = self.loop.call_later(REQUEST_SECONDS, self._give_up)
        waiting = [each for each in self.connections if isinstance(each, Connection) and each.waits]
        if len(waiting) > MAX_WAITING:
            min(waiting, key=lambda each: each._timeout.when()).transport.abort()

    def on_response_complete(self) -> None:
        self._timeout.cancel()
        self._timeout = self.loop.call_later(REQUEST_SECONDS, self._give_up)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timeout.cancel()
        super().connection_lost(exc)

    @property
    def waits(self) -> bool:
        unfinished = self.conn.their_state in (h11.IDLE, h11.SEND_BODY)
        return unfinished and not self.transport.is_closing()

    def _give_up(self) -> None:
        if self.waits:
            self.transport.abort()
