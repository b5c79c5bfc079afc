"""A client of `azero serve`."""

import itertools
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import zmq
from google.protobuf.message import DecodeError

from azero import wire
from azero.base.errors import RunError, UserError
from azero.wire import v1_pb2 as v1
from azero.wire.tokens import local_token

ADDRESS = f"127.0.0.1:{wire.PORT}"
_CONNECT_SECONDS = 5.0
_ADDRESS = re.compile(r"(?:tcp://)?(\[[0-9a-fA-F:.]+\]|[A-Za-z0-9][\w.-]*)(?::([0-9]{1,5}))?")

Position = Sequence[int] | Sequence[str] | Mapping[str, Any]
"""Action numbers, or moves in notation; or a dict of `start`, `actions` and `moves`."""


class Client:
    """For one thread. Results are the messages of `v1.proto`.

    A request that the server refuses raises `UserError`. One that it fails to answer raises
    `RunError`, and the client can be used again after either.
    """

    def __init__(self, address: str = ADDRESS, token: str = "", timeout: float = 120.0) -> None:
        """`timeout` is in seconds for each request.

        `token` defaults to AZERO_TOKEN, or else to that of your own server on this machine.
        """
        found = _ADDRESS.fullmatch(address)
        if not found or not 0 < (port := int(found[2] or wire.PORT)) < 2**16:
            shown = address.rpartition("@")[2]  # without any password
            raise UserError(f"bad address {shown!r}: write HOST:PORT, such as {ADDRESS}")
        self.address = f"{found[1]}:{port}"
        self.steps = 0  # of training, behind the latest answer
        self._token = token or os.environ.get(wire.TOKEN_VARIABLE, "")
        self._timeout = timeout
        self._line: _Line | None = None
        self._answered = False

    def models(self) -> list[v1.Model]:
        return list(self._ask(list_models=v1.ListModels()).models.models)

    def evaluate(
        self, model: str, positions: Iterable[Position], *, game: str = "", notation: bool = False
    ) -> list[v1.Answer]:
        """The network's policy and value. `game` defaults to the model's own."""
        return self._answers("evaluate", positions, model=model, game=game, notation=notation)

    def search(
        self,
        model: str,
        positions: Iterable[Position],
        *,
        game: str = "",
        simulations: int | None = None,
        notation: bool = False,
    ) -> list[v1.Answer]:
        """A move for each position. `simulations` defaults to the model's own number."""
        query = {"model": model, "game": game, "simulations": simulations, "notation": notation}
        return self._answers("search", positions, **query)

    def close(self) -> None:
        """The server drops whatever it was doing for this client."""
        if self._line is not None:
            self._line.close()
            self._line = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _answers(self, kind: str, positions: Iterable[Position], **query: Any) -> list[v1.Answer]:
        try:
            queries = [v1.Query(positions=part, **query) for part in _parts(positions)]
        except (TypeError, ValueError) as error:
            raise UserError(f"bad request: {error}") from None
        replies = [self._ask(**{kind: each}).answers for each in queries]
        self.steps = replies[-1].steps
        return list(itertools.chain.from_iterable(reply.answers for reply in replies))

    def _ask(self, **kind: Any) -> v1.Response:
        try:
            response = self._exchange(v1.Request(version=wire.VERSION, **kind))
        except BaseException:
            self.close()  # a REQ socket that has missed its reply is of no more use
            raise
        if response.HasField("error"):
            mistake = response.error.code in (v1.Error.BAD_REQUEST, v1.Error.UNAUTHORISED)
            raise (UserError if mistake else RunError)(f"{self.address}: {response.error.message}")
        return response

    def _exchange(self, request: v1.Request) -> v1.Response:
        if self._line and self._line.is_broken():
            self.close()  # the server may have been started again since
        self._line = self._line or _Line(self.address, self._timeout)
        try:
            self._line.wait()  # a server that is only starting has no token yet
            request.token = self._token or local_token(self.address)
            response = v1.Response.FromString(self._line.exchange(request.SerializeToString()))
        except zmq.Again:
            if self._answered:
                raise RunError(f"the server at {self.address} has gone") from None
            raise UserError(f"no server is at {self.address}: start azero serve") from None
        except DecodeError:
            raise RunError(f"{self.address} is not a model server") from None
        self._answered = True
        return response


class _Line:
    """A connection that notices when its server is missing, or has gone."""

    def __init__(self, address: str, timeout: float) -> None:
        self._address, self._timeout = address, timeout
        context: zmq.Context[zmq.SyncSocket] = zmq.Context.instance()
        self._socket = context.socket(zmq.REQ)
        self._socket.immediate = True  # sending waits for a connection
        self._socket.sndtimeo = self._patience = round(1000 * min(_CONNECT_SECONDS, timeout))
        self._socket.ipv6 = address.startswith("[")
        self._socket.linger = 0
        name = f"inproc://{uuid.uuid4()}"
        self._breaks = self._socket.get_monitor_socket(zmq.EVENT_DISCONNECTED, name)
        self._socket.connect(f"tcp://{address}")

    def is_broken(self) -> bool:
        return bool(int(self._breaks.get(zmq.EVENTS)) & zmq.POLLIN)

    def wait(self) -> None:
        """Until there is a connection. Raises `zmq.Again` if none comes."""
        if not self._socket.poll(self._patience, zmq.POLLOUT):
            raise zmq.Again

    def exchange(self, data: bytes) -> bytes:
        """Raises `zmq.Again` if there is no connection."""
        if len(data) > wire.MAX_MESSAGE_BYTES:
            raise UserError(f"the request is over the limit of {wire.MAX_MESSAGE_BYTES >> 10} KB")
        self._socket.send(data)
        watched = [(self._socket, zmq.POLLIN), (self._breaks, zmq.POLLIN)]
        zmq.zmq_poll(watched, round(1000 * self._timeout))
        try:
            return self._socket.recv(zmq.NOBLOCK)
        except zmq.Again:
            fault = "has gone" if self.is_broken() else f"has not answered in {self._timeout:g} s"
            raise RunError(f"the server at {self._address} {fault}") from None

    def close(self) -> None:
        self._socket.disable_monitor()
        self._breaks.close(linger=0)
        self._socket.close()


def _parts(positions: Iterable[Position]) -> Iterator[list[v1.Position]]:
    """As few requests as the server's limits allow, and at least one."""
    part, moves = list[v1.Position](), 0
    for position in map(_message, positions):
        length = len(position.actions) + len(position.moves)
        if part and (len(part) == wire.MAX_POSITIONS or moves + length > wire.MAX_MOVES):
            yield part
            part, moves = [], 0
        part.append(position)
        moves += length
    yield part


def _message(position: Any) -> v1.Position:
    if isinstance(position, Mapping):
        return v1.Position(**position)
    if isinstance(position, str) or not hasattr(position, "__len__"):
        raise TypeError("give a list of positions, each of which is a list of moves")
    written = len(position) and isinstance(position[0], str)
    return v1.Position(moves=position) if written else v1.Position(actions=position)
