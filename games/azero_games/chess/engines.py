"""Opponents that speak the Universal Chess Interface."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field

from azero.errors import UserError
from azero.game import Game, State
from azero.players.engine import (
    CommandOptions,
    EngineOptions,
    EnginePlayer,
    EngineProcess,
    find_program,
)

_DEFAULT_MILLISECONDS = 50


class _Limits(EngineOptions):
    """With none of these, the engine gets 50 ms a move."""

    movetime: int | None = Field(None, ge=1)  # milliseconds
    depth: int | None = Field(None, ge=1)
    nodes: int | None = Field(None, ge=1)


class _UciPlayer(EnginePlayer):
    def __init__(
        self, game: Game, options: _Limits, command: Sequence[str], settings: Mapping[str, object]
    ) -> None:
        if game.parameters["chess960"]:
            raise UserError("UCI engines play standard chess only here")
        if (options.movetime or 0) >= 1000 * options.timeout:
            raise UserError("movetime (in ms) must be below timeout (in seconds): raise timeout=")
        super().__init__(game, options, command)
        limits = options.model_dump(include={"movetime", "depth", "nodes"}, exclude_none=True)
        limits = limits or {"movetime": _DEFAULT_MILLISECONDS}
        self._go = " ".join(["go", *(f"{name} {limit}" for name, limit in limits.items())])
        self._settings = settings
        self._known: str | None = None  # the last position sent

    def greet(self, process: EngineProcess, rng: np.random.Generator) -> None:
        self._known = None
        process.send("uci")
        while (line := process.receive()) != "uciok":
            # An engine ignores a value out of range, and would play at another strength.
            spin = re.match(r"option name (.+) type spin .*min (-?\d+) max (-?\d+)", line)
            value = self._settings.get(spin[1]) if spin else None
            if spin and isinstance(value, int) and not int(spin[2]) <= value <= int(spin[3]):
                raise UserError(f"this engine's {spin[1]} must be from {spin[2]} to {spin[3]}")
        for name, value in self._settings.items():
            process.send(f"setoption name {name} value {value}")

    def ask(self, process: EngineProcess, state: State) -> str:
        start = state.start_fen()
        origin = "startpos" if start == str(self.game.initial_state()) else f"fen {start}"
        moves = [move.to_lan() for move in state.moves_history()]
        position = " ".join(["position", origin, *(["moves"] if moves else []), *moves])
        if self._known is None or not position.startswith(self._known):
            process.send("ucinewgame")
            process.send("isready")
            while process.receive() != "readyok":
                pass
        self._known = position
        process.send(position)
        process.send(self._go)
        while (words := process.receive().split())[:1] != ["bestmove"]:
            pass
        return "".join(words[1:2])


class Uci(_UciPlayer):
    class Options(CommandOptions, _Limits):
        pass

    def __init__(self, game: Game, options: Options) -> None:
        super().__init__(game, options, options.command(), {})


class Stockfish(_UciPlayer):
    class Options(_Limits):
        elo: int | None = Field(None, ge=1320, le=3190)

    def __init__(self, game: Game, options: Options) -> None:
        program = find_program("stockfish", "install the package stockfish (apt install stockfish)")
        weaker = {"UCI_LimitStrength": "true", "UCI_Elo": options.elo} if options.elo else {}
        super().__init__(game, options, [program], weaker)
