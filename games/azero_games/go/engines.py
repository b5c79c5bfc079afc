"""Opponents that speak the Go Text Protocol."""

import numpy as np
from pydantic import Field

from azero.players.engine import (
    CommandOptions,
    EngineOptions,
    EnginePlayer,
    EngineProcess,
    find_program,
)
from azero.rules.game import Game, State
from azero.rules.player import Forfeit, Resignation
from azero_games.go.board import board_of, vertex
from azero_games.go.setup import terms_of


class _GtpPlayer(EnginePlayer):
    _known: list[str] | None = None  # the moves on the engine's board

    def greet(self, process: EngineProcess, rng: np.random.Generator) -> None:
        self._known = None
        _command(process, f"boardsize {self.game.parameters['board_size']}")

    def ask(self, process: EngineProcess, state: State) -> str:
        size, start = self.game.parameters["board_size"], self.game.initial_state()
        handicap = [f"B {vertex(int(point), size)}" for point in np.flatnonzero(board_of(start))]
        turns = enumerate(state.history(), start.current_player())
        moves = handicap + [f"{'BW'[turn % 2]} {vertex(action, size)}" for turn, action in turns]
        if self._known is None or self._known != moves[: len(self._known)]:
            _command(process, "clear_board")
            self._known = []
        _command(process, f"komi {terms_of(state).komi}")
        for move in moves[len(self._known) :]:
            _command(process, f"play {move}")
        colour = "BW"[state.current_player()]
        reply = _command(process, f"genmove {colour}")
        if reply.lower() == "resign":
            raise Resignation("it resigned")
        self._known = [*moves, f"{colour} {'pass' if reply.lower() == 'pass' else reply.upper()}"]
        return reply


def _command(process: EngineProcess, command: str) -> str:
    """The first line of the reply. Anything else that the engine prints is skipped."""
    process.send(command)
    while not (line := process.receive()).startswith(("=", "?")):
        pass
    if line.startswith("?"):
        raise Forfeit(f"the engine refused {command!r}: {line[1:80].strip()}")
    return line[1:].strip()


class Gtp(_GtpPlayer):
    Options = CommandOptions

    def __init__(self, game: Game, options: CommandOptions) -> None:
        super().__init__(game, options, options.command())


class GnuGo(_GtpPlayer):
    """Under the rules here: area scoring, positional superko, and dead stones must be captured."""

    class Options(EngineOptions):
        level: int = Field(10, ge=0, le=10)

    def __init__(self, game: Game, options: Options) -> None:
        program = find_program("gnugo", "install the package gnugo (apt install gnugo)")
        rules = ["--chinese-rules", "--positional-superko", "--capture-all-dead"]
        super().__init__(game, options, [program, "--mode=gtp", f"--level={options.level}", *rules])

    def greet(self, process: EngineProcess, rng: np.random.Generator) -> None:
        super().greet(process, rng)
        _command(process, f"set_random_seed {rng.integers(1, 2**31)}")
