"""An external program as a player. A game subclasses it with the protocol that it speaks."""

import contextlib
import hashlib
import shlex
import shutil
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from azero.base.errors import UserError
from azero.base.settings import Duration, Settings
from azero.players.process import Death, EngineProcess
from azero.rules.game import Game, State
from azero.rules.player import Forfeit, SerialPlayer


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


class EnginePlayer(SerialPlayer):
    """Starts its engine at the first move. After a forfeit, the next game gets a new process."""

    batch = 1

    def __init__(self, game: Game, options: EngineOptions, command: Sequence[str]) -> None:
        super().__init__(game, options)
        self._command, self._timeout = command, options.timeout
        self._process: EngineProcess | None = None
        self._has_answered = False  # a request for a move, in any of its processes

    @abstractmethod
    def greet(self, process: EngineProcess, rng: np.random.Generator) -> str:
        """Prepares a new process, and waits until it is ready. Returns its name and version."""

    @abstractmethod
    def ask(self, process: EngineProcess, state: State) -> str:
        """The engine's move, in the game's notation."""

    def fingerprint(self) -> bytes:
        """What it calls itself, and the files that its command names, except those it writes."""
        before = self._files()
        try:
            parts = [self._start(np.random.default_rng(0))[1].encode()]
        finally:
            self.close()
        for path, _ in sorted(before & self._files()):
            with contextlib.suppress(OSError), path.open("rb") as file:
                parts.append(hashlib.file_digest(file, "sha256").digest())
        return b"".join(parts)

    def move(self, state: State, rng: np.random.Generator) -> int:
        try:
            reply = self._reply(state, rng) if self._has_answered else self._first_reply(state, rng)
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

    def _reply(self, state: State, rng: np.random.Generator) -> str:
        process = self._process or self._start(rng)[0]
        process.start_clock()
        reply = self.ask(process, state)
        self._has_answered = True
        return reply

    def _first_reply(self, state: State, rng: np.random.Generator) -> str:
        """Many engines load their weights only now. One crash may be chance, but two are not."""
        with contextlib.suppress(Death):
            return self._reply(state, rng)
        self.close()
        try:
            return self._reply(state, rng)
        except Death:
            raise self._failure("the engine died before its first move") from None

    def _start(self, rng: np.random.Generator) -> tuple[EngineProcess, str]:
        process = self._process = EngineProcess(self._command, self._timeout)
        try:
            return process, self.greet(process, rng)
        except Forfeit as reason:
            raise self._failure(str(reason)) from None

    def _failure(self, reason: str) -> UserError:
        """A failure to start says nothing of the engine's strength, so it is no forfeit."""
        process = self._process
        self.close()
        words = process.last_words() if process else ""
        return UserError(
            f"{shlex.join(self._command)} failed to start: {reason}. "
            + (f"It said: {words}" if words else "It said nothing.")
        )

    def _files(self) -> set[tuple[Path, int]]:
        """Those that the command names, each with the time of its last change."""
        found = set()
        for word in self._command:
            for path in Path(word), Path(word.partition("=")[2]):
                with contextlib.suppress(OSError):
                    if path.is_file():
                        found.add((path, path.stat().st_mtime_ns))
        return found
