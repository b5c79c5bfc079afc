"""What the words of `position` and `go` ask for. Nothing reaches OpenSpiel unchecked."""

import itertools
import math
import re
from dataclasses import dataclass, field

from azero.base.errors import UserError
from azero.rules.game import Game, State
from azero_games.chess.encoder import WHITE
from azero_games.chess.notation import action_named, play_on, playable
from azero_games.chess.uci.history import with_history

_NUMBERS = ("wtime", "btime", "winc", "binc", "movestogo", "movetime", "nodes", "depth", "mate")
_FLAGS = ("infinite", "ponder", "searchmoves")
_MOVES_LEFT = 30  # that a clock is spread over, unless it says otherwise


def parse_position(game: Game, words: list[str]) -> State:
    """It is terminal only at a mate or a dead draw, and never at one that must be claimed."""
    at = words.index("moves") if "moves" in words else len(words)
    match words[:at]:
        case ["startpos"]:
            state = game.initial_state()
        case ["fen", *fen] if fen:
            state = game.initial_state(" ".join(fen))
        case _:
            raise UserError("write position startpos or position fen FEN, and then any moves")
    fens, actions = [str(state)], []
    for number, text in enumerate(words[at + 1 :], 1):
        try:
            state, action, _ = play_on(state, text)
        except UserError as error:
            raise UserError(f"move {number}: {error}") from None
        fens.append(str(state))
        actions.append(action)
    return with_history(game.spiel, fens, actions)


@dataclass
class Go:
    numbers: dict[str, int] = field(default_factory=dict)
    infinite: bool = False
    ponder: bool = False
    moves: list[int] = field(default_factory=list)  # the only ones to search, if any
    faults: list[str] = field(default_factory=list)  # the parts that were left out

    @classmethod
    def parse(cls, state: State | None, words: list[str]) -> "Go":
        go = cls(infinite="infinite" in words, ponder="ponder" in words)
        for name, value in itertools.pairwise([*words, ""]):
            if name in _NUMBERS and re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]*)?", value):
                go.numbers[name] = max(0, int(float(value)))
            elif name in _NUMBERS:
                go.faults.append(f"{name} needs a number")
        if state is not None and "searchmoves" in words:
            rest = words[words.index("searchmoves") + 1 :]
            for text in itertools.takewhile(lambda word: word not in (*_NUMBERS, *_FLAGS), rest):
                try:
                    go.moves.append(action_named(state, text, playable(state)))
                except UserError as error:
                    go.faults.append(str(error))
        return go

    @property
    def endless(self) -> bool:
        """Whether only the controller can end it."""
        return self.infinite or self.ponder

    def seconds(self, player: int, overhead: float) -> float:
        """For this move. `overhead` is what each move loses on the way to the controller."""
        numbers, side = self.numbers, "w" if player == WHITE else "b"
        allowed = numbers.get("movetime", math.inf) / 1000 - overhead / 2
        if f"{side}time" in numbers:
            left, gain = numbers[f"{side}time"] / 1000, numbers.get(f"{side}inc", 0) / 1000
            moves = min(numbers.get("movestogo") or _MOVES_LEFT, _MOVES_LEFT)
            allowed = min(allowed, min(left / moves + 0.8 * gain, 0.6 * left) - overhead)
        return max(0.0, allowed)
