"""Positions to play on, analyse and draw: the part of the interface that has no command."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from azero.base.arguments import check_range
from azero.base.errors import UserError, unknown
from azero.base.points import points
from azero.evaluation import suites
from azero.frontends.views import marks, names
from azero.frontends.views.analysis import Opinion, opinion_of
from azero.frontends.views.drawing import Drawing, Panel
from azero.frontends.views.endings import verdict
from azero.frontends.views.graph import graph_of
from azero.frontends.views.ownership import has_ownership, ownership
from azero.inference.evaluator import Loaded
from azero.networks.model import Model
from azero.players.kept import kept_player
from azero.players.network import NetworkPlayer
from azero.plugins.registry import load_game
from azero.rules.encoder import Encoder
from azero.rules.game import State
from azero.rules.graphs import Inputs
from azero.rules.picture import Picture, Shape
from azero.rules.player import Forfeit
from azero.rules.records import Problem

_LISTED = 8  # candidates in an analysis' text


class Position:
    """A game so far. It never changes: a move gives a new position. A notebook draws it."""

    def __init__(
        self,
        game: str,
        moves: str | Iterable[str] = (),
        *,
        actions: Iterable[int] = (),
        start: str = "",
    ) -> None:
        """From the set-up `start`, after OpenSpiel's `actions`, and then the `moves` by name."""
        numbers = list(actions)
        if not all(isinstance(action, int | np.integer) for action in numbers):
            raise UserError("actions are whole numbers: give the names of moves as `moves`")
        self._rules, self._start = load_game(game), start
        self._actions, self._state = tuple(map(int, numbers)), self._rules.replay(numbers, start)
        played = self.play(moves)
        self._actions, self._state = played._actions, played._state

    @property
    def game(self) -> str:
        return self._rules.name

    @property
    def start(self) -> str:
        return self._start

    @property
    def actions(self) -> tuple[int, ...]:
        return self._actions

    @property
    def state(self) -> State:
        """A copy of OpenSpiel's."""
        return self._state.clone()

    @property
    def legal(self) -> list[str]:
        """The moves, or chance's outcomes. It is empty once the game is over."""
        rules, state = self._rules, self._state
        actions = [] if state.is_terminal() else rules.legal_actions(state)
        return [names.name_of(rules, state, action) for action in actions]

    @property
    def mover(self) -> int | None:
        """OpenSpiel's number for the player. None if chance is to move, or the game is over."""
        return player if (player := self._state.current_player()) >= 0 else None

    @property
    def result(self) -> float | None:
        """Player 0's entry of `returns`."""
        return returns[0] if (returns := self.returns) else None

    @property
    def returns(self) -> tuple[float, ...] | None:
        """Each player's result from -1 to 1, or else its score. None until the game is over."""
        return self._rules.returns(self._state) if self._state.is_terminal() else None

    def play(self, moves: str | Iterable[str]) -> "Position":
        """After the moves of a list, or of one string with spaces between them."""
        if isinstance(moves, str):
            moves = [moves] if moves in self.legal else moves.split()
        position = self
        for move in moves if isinstance(moves, Iterable) else [moves]:
            if not isinstance(move, str):
                raise UserError(f"a move is text, not {move!r}: numbers are for `actions`")
            position._check_unfinished()
            position = position._after(self._rules.parse_action(position._state, move))
        return position

    def reply(self, player: str | Path, *, seed: int | None = None) -> "Position":
        """After that player's move. Where chance is to move, it rolls the dice instead."""
        self._check_unfinished()
        check_range("seed", seed or 0, 0)
        rules, rng = self._rules, np.random.default_rng(seed)
        try:
            with kept_player(str(player), rules) as (_, built):
                if self._state.is_chance_node():
                    return self._after(rules.random_action(self._state, rng))
                return self._after(int(built.choose([self.state], [rng])[0]))
        except Forfeit as reason:
            raise UserError(f"{player} makes no move: {reason}") from None

    def analyse(self, model: str | Path = "pretrained") -> "Analysis":
        """Searches with a model, which is named as a player is: `runs/a:sims=800`."""
        with kept_player(str(model), self._rules) as (spec, player):
            if not spec.model or not isinstance(player, NetworkPlayer):
                raise UserError(f"only a model can analyse, and {model} is none: try reply")
            opinion = opinion_of(player.driver.think(self.state))
        return Analysis(**vars(opinion), position=self, _model=spec.model)

    def inputs(self, encoder: str = "") -> Inputs:
        """What a network sees through that encoder, as a batch of one."""
        chosen = self._encoder(encoder)
        return chosen.inputs(chosen.observe([self._state]))

    def draw(self) -> Drawing:
        return self._drawing([], self._status())

    def draw_graph(self, encoder: str = "") -> Drawing:
        """The nodes and edges that a network sees through that encoder."""
        return self._graph(self._encoder(encoder))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Position) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        sides = [self._rules.side_name(player) for player in range(self._rules.payoffs.players)]
        return f"{self._rules.draw(self._state)}\n{self._status(sides)}"

    def _repr_svg_(self) -> str:
        return self.draw().svg

    def _after(self, action: int) -> "Position":
        after = Position.__new__(Position)
        after._rules, after._start = self._rules, self._start
        after._actions, after._state = (*self._actions, action), self._state.child(action)
        return after

    def _key(self) -> tuple[str, str, tuple[int, ...]]:
        return self.game, self._start, self._actions

    def _check_unfinished(self) -> None:
        if self._state.is_terminal():
            raise UserError("the game is over")

    def _encoder(self, name: str) -> Encoder:
        if self.mover is None:
            raise UserError("no player is to move in this position")
        return self._rules.encoder(name)

    def _sides(self) -> list[str]:
        return [name for name, _ in names.sides(self._rules)]

    def _status(self, sides: Sequence[str] = ()) -> str:
        sides = sides or self._sides()
        if returns := self.returns:
            return verdict(self._rules, returns, sides)
        return f"{'Chance' if self.mover is None else sides[self.mover]} to move"

    def _picture(self) -> Picture | None:
        return self._rules.picture(self._state, names.opener(self._rules))

    def _drawing(self, shapes: list[Shape], caption: str) -> Drawing:
        if picture := self._picture():
            return Drawing([Panel(picture.box, picture.shapes + shapes, caption)])
        return Drawing([Panel.of_text(self._rules.draw(self._state), caption)])

    def _graph(self, encoder: Encoder) -> Drawing:
        if not encoder.layout.graph:
            raise UserError(f"the encoder {encoder.name!r} gives no graph")
        laid = graph_of(self._rules, encoder, self._state, self._picture())
        shapes, caption = marks.graph(laid), f"The graph of {encoder.name}"
        if laid.box:
            return Drawing([Panel(laid.box, shapes, caption)])
        return self._drawing(shapes, caption)


class SuitePosition(Position):
    """A test position. Its `good` moves are drawn on the board."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.game, actions=problem.actions, start=problem.start)
        self.id, self.group, self._good = problem.id, problem.group, problem.good
        self.good = [self._rules.format_action(self._state, action) for action in problem.good]

    def draw(self, answer: str = "") -> Drawing:
        """With an `answer`, that move is marked as right or wrong."""
        action = self._rules.parse_action(self._state, answer) if answer else None
        shapes = marks.answer(picture, action, self._good) if (picture := self._picture()) else []
        return self._drawing(shapes, f"{self.id}: {self._status()}")


@dataclass(frozen=True, repr=False)
class Analysis(Opinion):
    """What a model thinks of a position. Values are the mover's: results, or else scores."""

    position: Position
    _model: Model = field(compare=False)

    @property
    def move(self) -> str:
        """The one that it would play."""
        return self.candidates[0].move

    def draw(self, show: str = "visits") -> Drawing:
        """With `visits`, `policy`, `value`, the best `line`, `ownership`, or the `graph`."""
        position = self.position
        rules, state, picture = position._rules, position._state, position._picture()
        if show in marks.READINGS:
            show = marks.available(show, self)
            shapes = marks.readings(rules, state, names.opener(rules), self)[show]
            return position._drawing(shapes, f"{show.capitalize()}. {self._verdict()}")
        loaded = Loaded.of(rules, self._model)
        if show == "graph" and loaded.evaluator.reads_graph:
            return position._graph(loaded.evaluator.encoder)
        if show == "ownership" and picture and has_ownership(rules):
            owners, source = ownership(rules, loaded, state)
            return position._drawing(marks.ownership(picture, owners), f"Ownership, {source}")
        if show in ("graph", "ownership"):
            raise UserError(f"this model and game have no {show} to draw")
        raise unknown("thing to show", show, (*marks.READINGS, "ownership", "graph"))

    def __repr__(self) -> str:
        width = max(len(each.move) for each in self.candidates[:_LISTED]) + 4
        written = points if self.position._rules.payoffs.is_scored else "{:+.2f}".format
        rows = [f"{'move':<{width}} visits policy  value  line"]
        for each in self.candidates[:_LISTED]:
            value = "" if each.value is None else written(each.value)
            figures = f"{each.visits:>6} {each.policy:>6.1%} {value:>6}"
            rows.append(f"{each.move:<{width}} {figures}  {' '.join(each.line[1:])}".rstrip())
        return "\n".join([self._verdict(), *rows])

    def _repr_svg_(self) -> str:
        return self.draw().svg

    def _verdict(self) -> str:
        mover = self.position._sides()[self.position._state.current_player()]
        certainty = "a proven" if self.proven else "an expected"
        payoffs = self.position._rules.payoffs
        score = payoffs.written(payoffs.score(self.value))
        return f"{mover} plays {self.move}, for {certainty} score of {score}"


def load_suite(name: str | Path) -> list[SuitePosition]:
    """The positions of a named suite, or of a file."""
    return [SuitePosition(problem) for problem, _ in suites.load_suite(str(name))]


def gallery(
    boards: Iterable[Position | Analysis | Drawing], captions: Sequence[str] = (), columns: int = 3
) -> Drawing:
    """Draws them side by side. `captions` replace their own."""
    boards = list(boards) if isinstance(boards, Iterable) else [boards]
    if not boards or not all(isinstance(b, Position | Analysis | Drawing) for b in boards):
        raise UserError("a gallery needs at least one board: a position, an analysis or a drawing")
    if columns not in range(1, 13):
        raise UserError("a gallery has from 1 to 12 columns")
    captions = [captions] if isinstance(captions, str) else captions
    drawings = (board if isinstance(board, Drawing) else board.draw() for board in boards)
    panels = [panel for drawing in drawings for panel in drawing.panels]
    if len(captions) not in (0, len(panels)):
        raise UserError(f"there are {len(captions)} captions for {len(panels)} boards")
    named = [p._replace(caption=str(text)) for p, text in zip(panels, captions, strict=False)]
    return Drawing(named or panels, int(columns))
