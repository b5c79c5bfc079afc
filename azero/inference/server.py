"""One network on a GPU, for the channels of all the workers of its machine.

One thread gathers requests into a batch and launches it. Another waits for each batch, and answers
its requests. So the next batch is on the device before the last one has come back.
"""

import contextlib
import os
import queue
import selectors
import socket
import struct
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from azero.inference.accelerator import BUCKETS, Accelerator, bucket_for
from azero.inference.channel import GREETING, REPLY, REQUEST, Buffers, Room, new_socket
from azero.networks.network import Weights

_MOST_LAUNCHED = 3  # batches on the device at once
_CREDENTIALS = struct.Struct("iII")  # a peer's process, user and group


class _Request(NamedTuple):
    connection: socket.socket
    buffers: Buffers
    positions: int
    picks: int
    rows: int  # that it takes up in a batch


class _Launched(NamedTuple):
    requests: list[_Request]
    outputs: Any  # on the device
    version: int


class InferenceServer:
    """After an error it closes every channel, and keeps the cause in `error`."""

    def __init__(self, accelerator: Accelerator, version: int) -> None:
        self.accelerator, self._version = accelerator, version
        self.error: Exception | None = None
        self._listener = new_socket()
        self._listener.bind("")  # Linux makes up a name, which is in no folder
        self._listener.listen(socket.SOMAXCONN)
        self.address: bytes = self._listener.getsockname()
        self._answered, self._announce = socket.socketpair()  # a byte for each finished batch
        self._selector = selectors.DefaultSelector()
        for each in (self._listener, self._answered):
            self._selector.register(each, selectors.EVENT_READ)
        self._waiting: deque[_Request] = deque()
        self._launched: queue.SimpleQueue[_Launched | None] = queue.SimpleQueue()
        self._in_flight = 0
        self.busy_seconds = 0.0  # with a batch on the device
        self._counted = 0.0
        for loop in (self._gather, self._answer):
            threading.Thread(target=self._guarded, args=[loop], daemon=True).start()

    def set_weights(self, weights: Weights, version: int) -> None:
        if version > self._version:
            self._guarded(lambda: self.accelerator.set_weights(weights))
            self._version = version

    def close(self) -> None:
        self._announce.close()

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self.error = self.error or error
            self.close()

    def _gather(self) -> None:
        try:
            while self._listen():
                while self._should_launch():
                    self._launch()
        finally:
            self._launched.put(None)
            for key in list(self._selector.get_map().values()):
                key.fileobj.close()  # type: ignore[union-attr]
            self._selector.close()

    def _listen(self) -> bool:
        """Waits for news, and takes it in. Returns False once the server is closed."""
        for key, _ in self._selector.select():
            source: Any = key.fileobj
            if source is self._answered:
                if not (finished := len(source.recv(_MOST_LAUNCHED))):
                    return False
                self._in_flight -= finished
                self._count_time(busy=True)
            elif source is self._listener:
                self._accept()
            else:
                self._receive(source, key.data)
        return True

    def _accept(self) -> None:
        connection = self._listener.accept()[0]
        peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        if _CREDENTIALS.unpack(peer)[1] == os.geteuid():
            self._selector.register(connection, selectors.EVENT_READ)
        else:
            connection.close()

    def _receive(self, connection: socket.socket, buffers: Buffers | None) -> None:
        try:
            if buffers is None:
                greeting, descriptors, *_ = socket.recv_fds(connection, GREETING.size, 1)
                buffers = Room(*GREETING.unpack(greeting)).map(descriptors[0])
                os.close(descriptors[0])
                self._selector.modify(connection, selectors.EVENT_READ, buffers)
                return
            positions, picks = REQUEST.unpack(connection.recv(REQUEST.size))
        except (ConnectionError, struct.error):  # the worker has gone
            self._selector.unregister(connection)
            connection.close()
            return
        rows = self.accelerator.rows_for(positions, picks)
        self._waiting.append(_Request(connection, buffers, positions, picks, rows))

    def _should_launch(self) -> bool:
        """An idle device takes whatever waits. Behind other work, only a full batch queues up."""
        if not self._waiting or self._in_flight == _MOST_LAUNCHED:
            return False
        return not self._in_flight or sum(r.rows for r in self._waiting) >= BUCKETS[-1]

    def _launch(self) -> None:
        requests, room = [], max(BUCKETS[-1], bucket_for(self._waiting[0].rows))
        for request in list(self._waiting):  # a later one may fill the gap that another leaves
            if request.rows <= room:
                room -= request.rows
                requests.append(request)
                self._waiting.remove(request)
        rows, filled = sum(r.rows for r in requests), sum(r.positions for r in requests)
        packed, picks = self.accelerator.blank(rows, filled)
        row = start = 0
        for _, buffers, positions, count, _ in requests:
            packed[row : row + positions] = buffers.packed[:positions]
            shift = row * self.accelerator.outputs
            np.add(buffers.picks[:count], shift, out=picks[start : start + count])
            row, start = row + positions, start + count
        version = self._version  # read first: the weights are at least this new
        self._count_time(busy=self._in_flight > 0)
        self._in_flight += 1
        self._launched.put(_Launched(requests, self.accelerator.launch(packed, picks), version))

    def _count_time(self, busy: bool) -> None:
        earlier, self._counted = self._counted, time.monotonic()
        self.busy_seconds += self._counted - earlier if busy else 0.0

    def _answer(self) -> None:
        while batch := self._launched.get():
            outputs, reply, start = np.asarray(batch.outputs), REPLY.pack(batch.version), 0
            self._announce.send(b".")
            for request in batch.requests:
                request.buffers.outputs[: request.picks] = outputs[start : start + request.picks]
                start += request.picks
                with contextlib.suppress(OSError):  # a dead worker must not hold up the rest
                    request.connection.send(reply)
