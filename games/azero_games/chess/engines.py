"""Opponents that speak the Universal Chess Interface."""

import itertools
import re
from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field

from azero.base.errors import UserError, unknown
from azero.players.engine import CommandOptions, EngineOptions, EnginePlayer, find_program
from azero.players.process import EngineProcess
from azero.rules.game import Game, State
from azero.rules.player import Advice
from azero_games.chess.notation import matching_actions
from azero_games.chess.scores import mate_score, value_of

_DEFAULT_MILLISECONDS = 50
_KEPT_REPORTS = 2000
# As a teacher:
_TEMPERATURE = 50  # centipawns lost, for a share that is e times smaller
_LEAST_SHARE = 0.01  # of the best line's
_DECAY = 0.7  # from each line to the next, so that even equal lines keep their order


class _Limits(EngineOptions):
    """With none of these, the engine gets 50 ms a move."""

    movetime: int | None = Field(None, ge=1)  # milliseconds
    depth: int | None = Field(None, ge=1)
    nodes: int | None = Field(None, ge=1)
    lines: int | None = Field(None, ge=1, le=10)  # MultiPV: the moves that it teaches
    setoption: str | None = None  # the engine's own options: `Hash=64; Use NNUE=false`

    def own(self) -> dict[str, str]:
        pairs = [item.partition("=") for item in (self.setoption or "").split(";") if item.strip()]
        if not all(name.strip() and equals for name, equals, _ in pairs):
            raise UserError(f"bad setoption={self.setoption!r}: write NAME=VALUE;NAME=VALUE")
        return {" ".join(name.split()): " ".join(value.split()) for name, _, value in pairs}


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
        lines = {"MultiPV": options.lines} if options.lines else {}
        self._settings = {**options.own(), **settings, **lines}
        self._usual_start = str(game.initial_state())
        self._reports = deque[str](maxlen=_KEPT_REPORTS)  # of the last search
        self._known = "", list[int]()  # the start and the actions of the last position sent
        self._moves: list[str] = []  # those actions as text

    def greet(self, process: EngineProcess, rng: np.random.Generator) -> str:
        self._known, names, offered = ("", []), [], {}
        process.send("uci")
        while (line := process.receive()) != "uciok":
            if line.startswith("id "):
                names.append(line)
            if option := re.match(r"option name (.+?) type (.+)", line):
                offered[option[1].lower()] = option[2]
        for name in self.options.own():
            if name.lower() not in offered:
                raise unknown("engine option", name, offered)
        for name, value in self._settings.items():
            _check_option(name, str(value), offered.get(name.lower(), ""))
            process.send(f"setoption name {name} value {value}")
        _await_ready(process)  # some engines load their network only now
        return " ".join(names)

    def ask(self, process: EngineProcess, state: State) -> str:
        start, actions, (known_start, known) = state.start_fen(), state.history(), self._known
        if start != known_start or actions[: len(known)] != known:
            process.send("ucinewgame")
            _await_ready(process)
            self._moves = []
        self._known = start, actions
        self._moves += [move.to_lan() for move in state.moves_history()[len(self._moves) :]]
        origin = "startpos" if start == self._usual_start else f"fen {start}"
        position = " ".join(["position", origin, *(["moves"] if actions else []), *self._moves])
        process.send(f"{position}\n{self._go}")
        self._reports.clear()
        while not (line := process.receive()).startswith("bestmove"):
            self._reports.append(line)
        return "".join(line.split()[1:2])

    def advise(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[Advice]:
        return [self._advice(state, rng) for state, rng in zip(states, rngs, strict=True)]

    def _advice(self, state: State, rng: np.random.Generator) -> Advice:
        """From the last report of each line. Each has a smaller share than the one before."""
        best, scores = self.move(state, rng), dict[int, int]()
        legal, lines = state.legal_actions(), dict[int, tuple[str, int]]()
        for report in reversed(self._reports):
            if line := _scored_line(report.split()):
                lines.setdefault(line[0], line[1:])
                if len(lines) >= max(self.options.lines or 1, *lines):
                    break
        for _, (move, score) in sorted(lines.items()):
            for action in matching_actions(state, move, legal):
                scores.setdefault(action, score)
        if best not in scores:  # as when it is told to play weakly
            value = value_of(max(scores.values())) if scores else np.nan
            return Advice.among(best, [best])._replace(value=value)
        scores = {best: scores[best]} | scores
        losses = np.maximum(scores[best] - np.array(list(scores.values())), 0)
        shares = np.exp(-losses / _TEMPERATURE).clip(_LEAST_SHARE)
        shares *= _DECAY ** np.arange(len(losses))
        actions = np.array(list(scores), np.int32)
        order = actions.argsort()
        return Advice(best, actions[order], shares[order] / shares.sum(), value_of(scores[best]))


def _check_option(name: str, value: str, kind: str) -> None:
    """An engine ignores a value that it cannot take, and would play at another strength."""
    spin = re.match(r"spin .*min (-?\d+) max (-?\d+)", kind)
    if spin and not (re.fullmatch(r"-?\d+", value) and int(spin[1]) <= int(value) <= int(spin[2])):
        raise UserError(f"this engine's {name} must be from {spin[1]} to {spin[2]}")
    if kind.startswith("check") and value not in ("true", "false"):
        raise UserError(f"this engine's {name} must be true or false")


def _await_ready(process: EngineProcess) -> None:
    process.send("isready")
    while process.receive() != "readyok":
        pass


def _scored_line(words: list[str]) -> tuple[int, str, int] | None:
    """The number, first move and centipawns of an `info` line that has an exact score."""
    after = dict(itertools.pairwise(words))
    if words[:1] != ["info"] or after.keys() & {"string", "lowerbound", "upperbound"}:
        return None
    try:
        score = int(after["cp"]) if "cp" in after else mate_score(int(after["mate"]))
        return int(after.get("multipv", 1)), after["pv"], score
    except (KeyError, ValueError):
        return None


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
