"""The arguments and the reports of Leela Zero's `lz-analyze` and KataGo's `kata-analyze`."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from azero.base.errors import UserError
from azero.base.ragged import Ragged
from azero.inference.evaluator import Loaded
from azero.rules.game import State, side
from azero.search.search import Line, Search
from azero_games.go.board import action_at, rectangle, vertex
from azero_games.go.gtp.arguments import COLOURS, player_of, truth, whole
from azero_games.go.judge import judge
from azero_games.go.setup import terms_of

_SHOWN_LINES = 20
_UNREPORTED = "pvvisits", "pvedgevisits", "ownershipstdev", "movesownership", "movesownershipstdev"


class Restriction(NamedTuple):
    allows: bool  # those actions alone, or else all but those
    player: int
    actions: frozenset[int]
    depth: int  # it holds for this many moves from the root


@dataclass
class Request:
    mover: int | None = None
    interval: float = 1.0  # seconds
    fewest: int = 0  # moves in a report
    most: int | None = None
    ownership: bool = False
    root_info: bool = False
    restrictions: list[Restriction] = field(default_factory=list)

    @classmethod
    def parse(cls, text: Sequence[str], size: int) -> Self:
        request, words = cls(), (word.lower() for word in text)
        take = functools.partial(next, words, "")
        for key in words:
            if key in COLOURS:
                request.mover = player_of(key)
            elif key == "interval" or key.isdecimal():
                request.interval = whole(take() if key == "interval" else key) / 100
            elif key == "minmoves":
                request.fewest = whole(take())
            elif key == "maxmoves":
                request.most = max(1, whole(take()))
            elif key == "ownership":
                request.ownership = truth(take())
            elif key == "rootinfo":
                request.root_info = truth(take())
            elif key in ("allow", "avoid"):
                player, actions, depth = player_of(take()), _actions(take(), size), whole(take())
                if not depth:
                    raise UserError(f"syntax error: {key} needs a depth of 1 or more")
                request.restrictions.append(Restriction(key == "allow", player, actions, depth))
            elif key in _UNREPORTED:
                truth(take())
            else:
                raise UserError(f"syntax error: unknown argument {key[:20]!r}")
        return request

    def permitted(self, player: int, depth: int, actions: Sequence[int]) -> list[int]:
        """Those of a player's actions that it lets be searched, that many moves from the root."""
        active = [r for r in self.restrictions if r.player == player and depth < r.depth]
        allowed = [r.actions for r in active if r.allows] or [frozenset(actions)]
        kept = frozenset().union(*allowed).difference(*(r.actions for r in active if not r.allows))
        return [action for action in actions if action in kept]


def _actions(text: str, size: int) -> frozenset[int]:
    """Vertices with commas between them. Two with a colon are the corners of a rectangle."""
    actions = set()
    for part in (part for part in text.split(",") if part != "resign"):
        corners = [action_at(corner, size) for corner in part.split(":", 1)]
        if len(corners) > 1 and size**2 in corners:
            raise UserError("syntax error: a pass is no corner")
        actions |= set(rectangle(corners, size))
    return frozenset(actions)


class LeelaReport:
    """Writes a line on a search of `moves` in one state. All is from the mover's side."""

    def __init__(self, request: Request, loaded: Loaded, state: State, moves: list[int]) -> None:
        self._request, self._loaded, self._state, self._moves = request, loaded, state, moves
        self._size: int = loaded.game.parameters["board_size"]

    def __call__(self, search: Search) -> str:
        return " ".join(
            f"info move {vertex(line.actions[0], self._size)} visits {line.visits} "
            f"{self._judgement(line)} order {order} "
            f"pv {' '.join(vertex(action, self._size) for action in line.actions)}"
            for order, line in enumerate(self._lines(search))
        )

    def _judgement(self, line: Line) -> str:
        return f"winrate {round(5000 * (1 + line.value))} prior {round(10_000 * line.prior)}"

    def _lines(self, search: Search) -> list[Line]:
        """Moves without a visit make up the number, with the value of the position."""
        request = self._request
        lines = search.lines(0, request.most or max(request.fewest, _SHOWN_LINES))
        if (lacking := max(request.fewest, 1) - len(lines)) > 0:
            shown, value = {line.actions[0] for line in lines}, search.result(0).value
            rest = [
                Line([a], 0, value, prior, False) for a, prior in self._priors if a not in shown
            ]
            lines += rest[:lacking]
        return lines[: request.most]

    @functools.cached_property
    def _priors(self) -> list[tuple[int, float]]:
        """The likeliest move first."""
        logits, _ = self._loaded.evaluator.evaluate([self._state], Ragged.of([self._moves]))
        priors = np.exp(logits - np.logaddexp.reduce(logits)).tolist()
        return sorted(zip(self._moves, priors, strict=True), key=lambda pair: -pair[1])


class KataReport(LeelaReport):
    """Adds ownership and the lead, which is the sum of the ownership less the komi."""

    def __init__(self, request: Request, loaded: Loaded, state: State, moves: list[int]) -> None:
        super().__init__(request, loaded, state, moves)
        self._leads: dict[int, float] = {}  # by the move

    def __call__(self, search: Search) -> str:
        parts = [super().__call__(search)]
        if self._request.root_info:
            result = search.result(0)
            scores = _scores(result.value, self._lead(self._ownership))
            parts.append(f"rootInfo visits {result.visits.sum() + 1} {scores}")
        if self._request.ownership:
            from_the_top = self._ownership.reshape(self._size, -1)[::-1].ravel()
            own = side(self._state.current_player()) * from_the_top
            parts.append("ownership " + " ".join(f"{share:z.3f}" for share in own))
        return " ".join(parts)

    def _judgement(self, line: Line) -> str:
        if (move := line.actions[0]) not in self._leads:
            predicted = self._predicted(self._state.child(move))
            self._leads[move] = self._lead(self._ownership if predicted is None else predicted)
        return f"{_scores(line.value, self._leads[move])} prior {line.prior:.6f}"

    @functools.cached_property
    def _ownership(self) -> np.ndarray:
        """[P] for Black: the network's, or that of quick games if it has never learned any."""
        predicted = self._predicted(self._state)
        return judge(self._state).ownership if predicted is None else predicted

    def _predicted(self, state: State) -> np.ndarray | None:
        from azero.frontends.views.ownership import predicted_ownership  # it imports JAX

        if state.is_terminal():
            return None
        owners = predicted_ownership(self._loaded, state)
        return owners if owners.any() else None

    def _lead(self, ownership: np.ndarray) -> float:
        lead = float(ownership.sum()) - terms_of(self._state).komi
        return side(self._state.current_player()) * lead


def _scores(value: float, lead: float) -> str:
    """Sabaki knows this win rate from Leela Zero's by its decimal point."""
    winrate = (1 + value) / 2
    return f"utility {value:z.6f} winrate {winrate:.6f} scoreMean {lead:z.2f} scoreLead {lead:z.2f}"
