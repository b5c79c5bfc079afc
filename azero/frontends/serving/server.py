"""The model server's loop: take in what has arrived, do one step of work on all of it, reply."""

import contextlib
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

import zmq
from google.protobuf.message import DecodeError
from zmq.utils.monitor import recv_monitor_message

from azero import wire
from azero.base.errors import RunError, UserError
from azero.frontends.serving import queries
from azero.frontends.serving.access import Access
from azero.frontends.serving.batcher import Batcher, Job
from azero.frontends.serving.loader import Loader, StillLoading
from azero.frontends.serving.shelf import Shelf
from azero.inference.evaluator import Loaded
from azero.wire import v1_pb2 as v1

log = logging.getLogger(__name__)

MAX_OPEN = 256  # requests, in all
MAX_OPEN_EACH = 32  # on one connection
SILENT_SECONDS = 15.0  # after which a connection that is stuck in a message is closed
_MAX_FRAMES = 8  # of a message, with its envelope
_MAX_ROUTE = 255  # bytes in each frame of the envelope
_INTAKE = 64  # messages between two steps of work
_IDLE_MILLISECONDS, _LOADING_MILLISECONDS = 100, 5


class _Sender(NamedTuple):
    connection: int  # its file descriptor
    envelope: list[bytes]


class _Waiting(NamedTuple):
    """A request whose model is being loaded."""

    sender: _Sender
    request: v1.Request
    model: Future[Loaded]


class Server:
    def __init__(self, shelf: Shelf, access: Access, listener: socket.socket) -> None:
        """It takes over `listener`."""
        self._shelf, self._access, self._batcher = shelf, access, Batcher()
        self._open: dict[Job, tuple[_Sender, v1.Request]] = {}
        self._loader, self._waiting = Loader(shelf), list[_Waiting]()
        self._context = zmq.Context()
        self._socket = router = self._context.socket(zmq.ROUTER)
        router.maxmsgsize = wire.MAX_MESSAGE_BYTES  # ZeroMQ hangs up on a larger one, unread
        router.rcvhwm = router.sndhwm = 2 * MAX_OPEN_EACH
        # A peer's ZeroMQ answers these pings by itself, unless it is stuck within a frame.
        router.handshake_ivl = silent = round(1000 * SILENT_SECONDS)
        router.heartbeat_ivl, router.heartbeat_timeout = silent // 3, 2 * silent // 3
        router.ipv6 = listener.family == socket.AF_INET6
        self._monitor = router.get_monitor_socket(zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)
        self._connections: set[int] = set()
        host, port, *_ = listener.getsockname()
        listener.setblocking(False)
        router.use_fd = listener.detach()
        router.bind(f"tcp://[{host}]:{port}" if router.ipv6 else f"tcp://{host}:{port}")
        self._poller = zmq.Poller()
        self._poller.register(router, zmq.POLLIN)
        self._poller.register(self._monitor, zmq.POLLIN)

    def run(self, stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                idle = _LOADING_MILLISECONDS if self._waiting else _IDLE_MILLISECONDS
                if self._poller.poll(0 if self._open else idle):
                    self._take_in()
                self._resume_waiting()
                for job in self._batcher.step():
                    self._finish(job)
        finally:
            self._loader.close()
            self._context.destroy(linger=0)

    def _take_in(self) -> None:
        messages = list(self._messages())
        self._follow_connections()  # only now is the connection of each message sure to be known
        for sender, data in messages:
            if sender.connection not in self._connections:
                continue
            request = v1.Request()
            try:
                request.ParseFromString(data)
            except DecodeError:
                self._refuse(sender, 0, v1.Error.BAD_REQUEST, "this is no Request of v1.proto")
                continue
            with self._answering_errors(sender, request):
                self._admit(sender, request)

    def _resume_waiting(self) -> None:
        for waiting in [each for each in self._waiting if each.model.done()]:
            self._waiting.remove(waiting)
            with self._answering_errors(waiting.sender, waiting.request):
                loaded = waiting.model.result()
                self._begin(waiting.sender, waiting.request, lambda *_, own=loaded: own)

    @contextlib.contextmanager
    def _answering_errors(self, sender: _Sender, request: v1.Request) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self._refuse(sender, request.id, v1.Error.BAD_REQUEST, str(error))
        except Exception as error:
            self._fail(sender, request.id, error)

    def _follow_connections(self) -> None:
        """Drops the work of those that have closed."""
        while self._monitor.poll(0):
            event = recv_monitor_message(self._monitor)
            if event["event"] == zmq.EVENT_ACCEPTED:
                self._connections.add(event["value"])
                continue
            self._connections.discard(gone := event["value"])
            self._waiting = [each for each in self._waiting if each.sender.connection != gone]
            for job in [j for j, (sender, _) in self._open.items() if sender.connection == gone]:
                self._batcher.cancel(job)
                del self._open[job]

    def _messages(self) -> Iterator[tuple[_Sender, bytes]]:
        for _ in range(_INTAKE):
            try:
                frames = [self._socket.recv(zmq.NOBLOCK, copy=False)]
            except zmq.Again:
                return
            while frames[-1].more:
                frames.append(self._socket.recv(copy=False))
            if len(frames) <= _MAX_FRAMES and all(len(f) <= _MAX_ROUTE for f in frames[:-1]):
                *envelope, data = (frame.bytes for frame in frames)
                yield _Sender(int(frames[-1].get(zmq.SRCFD)), envelope), data

    def _admit(self, sender: _Sender, request: v1.Request) -> None:
        kind = request.WhichOneof("kind")
        senders = [other for other, _ in self._open.values()] + [w.sender for w in self._waiting]
        own = sum(other.connection == sender.connection for other in senders)
        if not self._access.admits(request.token):
            reason = f"the token is missing or wrong: set {wire.TOKEN_VARIABLE} to the server's"
            self._refuse(sender, request.id, v1.Error.UNAUTHORISED, reason)
        elif request.version != wire.VERSION:
            raise UserError(f"this server speaks version {wire.VERSION}, not {request.version}")
        elif kind is None:
            raise UserError("the request has none of list_models, evaluate and search")
        elif kind == "list_models":
            self._send(sender, v1.Response(id=request.id, models=queries.list_models(self._shelf)))
        elif len(senders) >= MAX_OPEN or own >= MAX_OPEN_EACH:
            limit = f"{MAX_OPEN_EACH} for a connection, and {MAX_OPEN} in all"
            self._refuse(sender, request.id, v1.Error.BUSY, f"too many open requests: {limit}")
        else:
            self._begin(sender, request, self._loader.get)

    def _begin(self, sender: _Sender, request: v1.Request, load: Callable[..., Loaded]) -> None:
        search = request.HasField("search")
        try:
            job = queries.job_of(request.search if search else request.evaluate, search, load)
        except StillLoading as loading:
            self._waiting.append(_Waiting(sender, request, loading.future))
        else:
            self._batcher.jobs.append(job)
            self._open[job] = sender, request

    def _finish(self, job: Job) -> None:
        sender, request = self._open.pop(job)
        try:
            if job.error:
                raise job.error
            answers = queries.answers_of(job, request.evaluate.notation or request.search.notation)
            self._send(sender, v1.Response(id=request.id, answers=answers))
        except Exception as error:
            self._fail(sender, request.id, error)

    def _fail(self, sender: _Sender, number: int, error: Exception) -> None:
        reason = str(error) if isinstance(error, RunError) else repr(error)
        log.warning("a request failed: %s", reason)
        self._refuse(sender, number, v1.Error.FAILED, reason)

    def _refuse(self, sender: _Sender, number: int, code: v1.Error.Code, reason: str) -> None:
        self._send(sender, v1.Response(id=number, error=v1.Error(code=code, message=reason)))

    def _send(self, sender: _Sender, response: v1.Response) -> None:
        """It never waits: ZeroMQ drops the reply to a client that has gone, or does not read."""
        self._socket.send_multipart([*sender.envelope, response.SerializeToString()])
