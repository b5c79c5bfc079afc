"""Opponents that speak the Go Text Protocol."""

import contextlib

import numpy as np
from pydantic import Field

from azero.players.engine import CommandOptions, EngineOptions, EnginePlayer, find_program
from azero.players.process import EngineProcess
from azero.rules.game import Game, State
from azero.rules.player import Forfeit, Resignation
from azero_games.go.board import board_of, vertex
from azero_games.go.capturing import capturing_move
from azero_games.go.judge import judge
from azero_games.go.rule_sets import TROMP_TAYLOR
from azero_games.go.setup import terms_of


class _Refusal(Forfeit):
    """The engine has answered a command with an error."""


class _GtpPlayer(EnginePlayer):
    _known: list[str] | None = None  # the moves on the engine's board

    def greet(self, process: EngineProcess, rng: np.random.Generator) -> str:
        self._known = None
        _command(process, f"boardsize {self.game.parameters['board_size']}")
        _optional(process, f"kata-set-rules {TROMP_TAYLOR.model_dump_json(by_alias=True)}")
        self._show(process, self.game.initial_state())
        return f"{_optional(process, 'name')} {_optional(process, 'version')}"

    def ask(self, process: EngineProcess, state: State) -> str:
        return self._generate(process, state, "genmove")

    def _generate(self, process: EngineProcess, state: State, command: str) -> str:
        moves, colour = self._show(process, state), "BW"[state.current_player()]
        reply = _command(process, f"{command} {colour}").upper().replace("PASS", "pass")
        if reply == "RESIGN":
            raise Resignation("it resigned")
        self._known = [*moves, f"{colour} {reply}"]
        return reply

    def _show(self, process: EngineProcess, state: State) -> list[str]:
        """Brings the engine's board to that state. Returns the moves that are then on it."""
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
        self._known = moves
        return moves


def _command(process: EngineProcess, command: str) -> str:
    """The first line of the reply. Anything else that the engine prints is skipped."""
    process.send(command)
    while not (line := process.receive()).startswith(("=", "?")):
        pass
    if line.startswith("?"):
        raise _Refusal(f"the engine refused {command!r}: {line[1:80].strip()}")
    return line[1:].strip()


def _optional(process: EngineProcess, command: str) -> str | None:
    """Like `_command`, but None if the engine does not have it."""
    try:
        return _command(process, command)
    except _Refusal:
        return None


class Gtp(_GtpPlayer):
    """Most engines pass with dead stones on the board, which here would count as alive."""

    Options = CommandOptions

    def __init__(self, game: Game, options: CommandOptions) -> None:
        super().__init__(game, options, options.command())

    def ask(self, process: EngineProcess, state: State) -> str:
        if (reply := super().ask(process, state)) != "pass":
            return reply
        process.start_clock()
        with contextlib.suppress(_Refusal):
            if (reply := self._generate(process, state, "kgs-genmove_cleanup")) != "pass":
                return reply
        dead, seki = (self._listed(process, status) for status in ("dead", "seki"))
        action = capturing_move(self.game, state, dead | (judge(state).dead & ~seki))
        return reply if action is None else self.game.format_action(state, action)

    def _listed(self, process: EngineProcess, status: str) -> np.ndarray:
        """[P] bool: the stones that have that status in the engine's opinion, if it gives one."""
        first = _optional(process, f"final_status_list {status}")
        named = "" if first is None else " ".join([first, *iter(process.receive, "")])
        size = self.game.parameters["board_size"]
        return np.isin([vertex(point, size) for point in range(size**2)], named.upper().split())


class GnuGo(_GtpPlayer):
    """Under the rules here: area scoring, positional superko, and dead stones must be captured."""

    class Options(EngineOptions):
        level: int = Field(10, ge=0, le=10)

    def __init__(self, game: Game, options: Options) -> None:
        program = find_program("gnugo", "install the package gnugo (apt install gnugo)")
        rules = ["--chinese-rules", "--positional-superko", "--capture-all-dead"]
        super().__init__(game, options, [program, "--mode=gtp", f"--level={options.level}", *rules])

    def greet(self, process: EngineProcess, rng: np.random.Generator) -> str:
        name = super().greet(process, rng)
        _command(process, f"set_random_seed {rng.integers(1, 2**31)}")
        return name
