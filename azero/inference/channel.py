"""How a worker reaches the inference server of its machine.

Inputs and outputs lie in memory that both processes have mapped. A Unix socket carries only their
sizes, and tells each process when the other has died. Neither has a name in the file system, so a
killed process leaves nothing behind.

Axes: B positions, C bytes in a packed input, T numbers asked for.
"""

import contextlib
import mmap
import os
import socket
import struct
import tempfile
from collections.abc import Callable
from typing import IO, NamedTuple

import numpy as np

from azero.base.errors import DeviceLost
from azero.rules.encoder import Encoder

GREETING = struct.Struct("qqq")  # the fields of `Room`; the memory's descriptor comes with it
REQUEST = struct.Struct("qq")  # positions and picks
REPLY = struct.Struct("q")  # the version of the weights


class Buffers(NamedTuple):
    picks: np.ndarray  # [T] int32
    outputs: np.ndarray  # [T] float32
    packed: np.ndarray  # [B, C] uint8


class Room(NamedTuple):
    """The largest request."""

    positions: int
    position_bytes: int
    picks: int

    @property
    def size(self) -> int:
        return 8 * self.picks + self.positions * self.position_bytes

    def map(self, descriptor: int) -> Buffers:
        memory = np.frombuffer(mmap.mmap(descriptor, self.size), np.uint8)
        picks, outputs, packed = np.split(memory, [4 * self.picks, 8 * self.picks])
        return Buffers(
            picks.view(np.int32), outputs.view(np.float32), packed.reshape(self.positions, -1)
        )


def new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def _nameless_memory() -> IO[bytes]:
    """Some builds of Python, such as conda's, lack the first way. A container limits the second."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("azero"), "r+b")
    return tempfile.TemporaryFile(dir="/dev/shm")


class Channel:
    """A backend whose network is the server's. It has one request under way at a time."""

    def __init__(
        self,
        address: bytes,
        encoder: Encoder,
        most: int,
        waiting: Callable[[], contextlib.AbstractContextManager] = contextlib.nullcontext,
    ) -> None:
        """A request has up to `most` positions. It waits for its reply within `waiting()`."""
        self._address, self._encoder, self._most, self._waiting = address, encoder, most, waiting
        self._socket = new_socket()
        self._buffers: Buffers | None = None
        self.version = 0  # of the weights behind the last reply

    def prepare(self, positions: np.ndarray) -> np.ndarray:
        return self._encoder.pack(positions)

    def run(self, batch: np.ndarray, picks: np.ndarray) -> np.ndarray:
        try:
            buffers = self._buffers = self._buffers or self._connect(batch.shape[1])
            buffers.packed[: len(batch)], buffers.picks[: len(picks)] = batch, picks
            self._socket.send(REQUEST.pack(len(batch), len(picks)))
            with self._waiting():
                (self.version,) = REPLY.unpack(self._socket.recv(REPLY.size))
        except (ConnectionError, struct.error):
            raise DeviceLost("its connection was closed") from None
        return buffers.outputs[: len(picks)].copy()

    def _connect(self, position_bytes: int) -> Buffers:
        # Pages that are never touched take no memory, so the worst case costs nothing.
        room = Room(self._most, position_bytes, self._most * self._encoder.layout.outputs)
        with _nameless_memory() as memory:
            memory.truncate(room.size)
            self._socket.connect(self._address)
            socket.send_fds(self._socket, [GREETING.pack(*room)], [memory.fileno()])
            return room.map(memory.fileno())
