"""An external program as a player. A game subclasses it with the protocol that it speaks."""

import contextlib
import os
import queue
import shlex
import shutil
import signal
import subprocess
import threading
import time
from abc import abstractmethod
from collections.abc import Sequence
from typing import IO

import numpy as np
from pydantic import Field

from azero.base.errors import UserError
from azero.base.settings import Duration, Settings
from azero.rules.game import Game, State
from azero.rules.player import Forfeit, SerialPlayer

_MAX_LINE = 65_536  # bytes; a longer line arrives in pieces
_MAX_UNREAD_LINES = 1024


class EngineOptions(Settings):
    timeout: Duration = Field(60, gt=0, le=86_400)
    """How long an engine may take over one move before it forfeits."""


class CommandOptions(EngineOptions):
    cmd: str
    """The program and its arguments, quoted as in a shell. No shell runs it."""

    def command(self) -> list[str]:
        try:
            program, *arguments = shlex.split(self.cmd)
        except ValueError:
            raise UserError(f"bad option cmd={self.cmd!r}: it is empty or badly quoted") from None
        return [find_program(program, "check the path in cmd="), *arguments]


def find_program(name: str, remedy: str) -> str:
    # Debian puts engines in /usr/games, which is not on every user's PATH.
    path = shutil.which(name) or shutil.which(name, path="/usr/games")
    if path is None:
        raise UserError(f"cannot find the engine {name!r}: {remedy}")
    return path


class EngineProcess:
    """Lines to and from a child process, never waiting past `deadline`."""

    def __init__(self, command: Sequence[str]) -> None:
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # so that its own children can be ended with it
            )
        except OSError as error:
            raise UserError(f"cannot run the engine {command[0]}: {error.strerror}") from None
        self.deadline = 0.0  # on time.monotonic's clock
        self._incoming: queue.Queue[bytes] = queue.Queue(_MAX_UNREAD_LINES)
        self._outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._closed = False
        threading.Thread(target=self._read, args=[self._process.stdout], daemon=True).start()
        threading.Thread(target=self._write, args=[self._process.stdin], daemon=True).start()

    def send(self, line: str) -> None:
        self._outgoing.put(line.encode() + b"\n")

    def receive(self) -> str:
        try:
            if (left := self.deadline - time.monotonic()) <= 0:
                raise queue.Empty
            line = self._incoming.get(timeout=left)
        except queue.Empty:
            raise Forfeit("the engine timed out") from None
        if not line:
            raise Forfeit("the engine died")
        return line.decode(errors="replace").strip()

    def close(self) -> None:
        self._closed = True
        self._outgoing.put(b"")
        with contextlib.suppress(OSError, AttributeError):  # Windows has no process groups
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            line = b"\n"
            while line and not self._closed:
                line = pipe.readline(_MAX_LINE)
                while not self._closed:
                    with contextlib.suppress(queue.Full):
                        self._incoming.put(line, timeout=0.1)
                        break

    def _write(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            while line := self._outgoing.get():
                pipe.write(line)
                pipe.flush()


class EnginePlayer(SerialPlayer):
    """Starts its engine at the first move. After a forfeit, the next game gets a new process."""

    batch = 1

    def __init__(self, game: Game, options: EngineOptions, command: Sequence[str]) -> None:
        super().__init__(game, options)
        self._command, self._timeout = command, options.timeout
        self._process: EngineProcess | None = None

    @abstractmethod
    def greet(self, process: EngineProcess, rng: np.random.Generator) -> None:
        """Prepares a new process."""

    @abstractmethod
    def ask(self, process: EngineProcess, state: State) -> str:
        """The engine's move, in the game's notation."""

    def move(self, state: State, rng: np.random.Generator) -> int:
        try:
            fresh = self._process is None
            process = self._process = self._process or EngineProcess(self._command)
            if fresh:
                process.deadline = time.monotonic() + self._timeout
                self.greet(process, rng)
            process.deadline = time.monotonic() + self._timeout
            reply = self.ask(process, state)
            try:
                return self.game.parse_action(state, reply)
            except UserError:
                raise Forfeit(f"the engine played the illegal move {reply[:40]!r}") from None
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._process is not None:
            self._process.close()
            self._process = None
