"""An engine's process, which never outlives this one."""

import contextlib
import io
import os
import queue
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import IO

from azero.base.errors import UserError
from azero.rules.player import Forfeit

_MAX_LINE = 2**19  # bytes; a longer line arrives in pieces
_MAX_UNREAD_BLOCKS, _BLOCK = 128, 2**16
_KEPT_LINES, _SHOWN_CHARACTERS = 100, 600  # of what an engine has printed

# It kills the process group "$0" once its input ends: when this process does, however that comes.
_GUARD = "/bin/sh", "-c", 'read _; kill -9 "-$0"'


class Death(Forfeit):
    """The engine's process has ended."""


class EngineProcess:
    """Lines to and from a child process, which has `timeout` seconds from `start_clock`."""

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,  # so that its own children can be ended with it
            )
        except OSError as error:
            raise UserError(f"cannot run the engine {command[0]}: {error.strerror}") from None
        self._guard = None
        if os.name == "posix":  # Windows has no process groups
            self._guard = subprocess.Popen(
                [*_GUARD, str(self._process.pid)],
                stdin=pipe,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._timeout, self._closed = timeout, False
        self._incoming: queue.Queue[list[bytes]] = queue.Queue(_MAX_UNREAD_BLOCKS)
        self._lines = deque[bytes]()  # taken from there, and not yet received
        self._outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._output, self._errors = (deque[bytes](maxlen=_KEPT_LINES) for _ in range(2))
        threading.Thread(target=self._read, args=[self._process.stdout], daemon=True).start()
        threading.Thread(target=self._write, args=[self._process.stdin], daemon=True).start()
        self._listener = threading.Thread(target=self._listen, args=[self._process.stderr])
        self._listener.daemon = True
        self._listener.start()
        self.start_clock()

    def start_clock(self) -> None:
        self._deadline = time.monotonic() + self._timeout

    def send(self, line: str) -> None:
        self._outgoing.put(line.encode() + b"\n")

    def receive(self) -> str:
        try:
            if (left := self._deadline - time.monotonic()) <= 0:
                raise queue.Empty
            if not self._lines:
                self._lines.extend(self._incoming.get(timeout=left))
        except queue.Empty:
            raise Forfeit("the engine timed out") from None
        if not self._lines:
            raise Death("the engine died")
        self._output.append(line := self._lines.popleft())
        return line.decode(errors="replace").strip()

    def close(self) -> None:
        self._closed = True
        self._outgoing.put(b"")
        if self._guard:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._guard.kill()
            self._guard.communicate()
            self._guard = None
        self._process.kill()
        self._process.wait()

    def last_words(self) -> str:
        """Once it is closed: its standard error, or else its output, as one short line."""
        self._listener.join(1)
        text = b" ".join(list(self._errors or self._output)).decode(errors="replace")
        text = "".join(filter(str.isprintable, " ".join(text.split())))
        half = _SHOWN_CHARACTERS // 2
        return text if len(text) <= 2 * half else f"{text[:half]} ... {text[-half:]}"

    def _read(self, pipe: io.BufferedReader) -> None:
        """Passes on all the lines that have come at once, and at the end none."""
        with pipe:
            block = b"\n"
            while block and not self._closed:
                block = pipe.read1(_BLOCK)
                block += b"" if block.endswith(b"\n") else pipe.readline(_MAX_LINE)
                lines = block.removesuffix(b"\n").split(b"\n") if block else []
                while not self._closed:
                    with contextlib.suppress(queue.Full):
                        self._incoming.put(lines, timeout=0.1)
                        break

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(_MAX_LINE):
                self._errors.append(line)

    def _write(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            while line := self._outgoing.get():
                pipe.write(line)
                pipe.flush()
