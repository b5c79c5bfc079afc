"""The rules of a game on a grid, without OpenSpiel's boilerplate."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
import pyspiel

from azero.base.errors import BrokenRule, UserError

_Type = pyspiel.GameType
_COLUMNS = "abcdefghijklmnopqrstuvwxyz"


class GridGame(pyspiel.State):
    """A game in progress on a grid, for two players. A subclass with a `name` is a new game.

    It defines `moves` and `play`, and keeps all that matters to the rules in `board`, since the
    network sees only that and the mover.
    """

    name: ClassVar[str]
    rows: ClassVar[int]
    columns: ClassVar[int]
    marks: ClassVar[str] = ".XO"
    """How each number on the board is drawn."""
    kinds: ClassVar[tuple[str, ...]] = ()
    """The names of the moves that one cell can have, such as directions, if there are several."""
    max_moves: ClassVar[int] = 500
    """A longer game is cut off."""

    _value: float | None = None  # player 0's return, once the game is over

    def set_up(self) -> None:
        """Puts the first pieces on the board, which is all 0."""

    def moves(self) -> Iterable[Iterable[int]]:
        """The mover's legal moves, each as (row, column), or with `kinds`, (row, column, kind)."""
        raise BrokenRule(f"{type(self).__name__} must define moves")

    def play(self, *move: Any) -> None:
        """Makes one of `moves` on the board, and may call `end`. The turn then passes."""
        raise BrokenRule(f"{type(self).__name__} must define play")

    def stuck(self) -> None:
        """Calls `end` for a mover without moves. By default that is a draw."""
        self.end(None)

    def end(self, winner: int | None) -> None:
        """Ends the game with a win for player 0 or 1, or with None, in a draw."""
        if winner not in (0, 1, None):
            raise BrokenRule(f"{type(self).__name__} must end with 0, 1 or None, not {winner!r}")
        self._value = 0.0 if winner is None else 1.0 - 2 * winner

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            _register(cls)

    def __init__(self, game: pyspiel.Game) -> None:
        super().__init__(game)
        self.board = np.zeros((self.rows, self.columns), np.int8)
        self.mover = 0
        self.set_up()
        self._find_actions()

    def current_player(self) -> int:
        return pyspiel.PlayerId.TERMINAL if self.is_terminal() else self.mover

    def is_terminal(self) -> bool:
        return self._value is not None or self.move_number() >= self.max_moves

    def returns(self) -> list[float]:
        return [self._value or 0.0, -self._value if self._value else 0.0]

    def _legal_actions(self, player: int) -> list[int]:
        return self._actions.tolist()

    def _apply_action(self, action: int) -> None:
        self.play(*map(int, np.unravel_index(action, self._shape())))
        self.mover = 1 - self.mover
        if self._value is None:
            self._find_actions()

    def _find_actions(self) -> None:
        if self.board.min() < 0 or self.board.max() >= len(self.marks):
            raise BrokenRule(f"{type(self).__name__}.marks must have a mark for each board number")
        shape, moves = self._shape(), self.moves()
        try:
            table = np.array(moves if isinstance(moves, np.ndarray) else list(moves), np.int64)
            self._actions = np.unique(np.ravel_multi_index(table.T, shape)) if len(table) else table
        except (ValueError, TypeError):
            each = "(row, column, kind)" if self.kinds else "(row, column)"
            raise BrokenRule(f"{type(self).__name__}.moves must give {each} on the board") from None
        if not len(table):
            self.stuck()
            if self._value is None:
                raise BrokenRule(f"{type(self).__name__}.stuck must end the game")

    def _action_to_string(self, player: int, action: int) -> str:
        row, column, *kind = np.unravel_index(action, self._shape())
        return f"{_COLUMNS[column]}{row + 1}" + "".join(f"-{self.kinds[k]}" for k in kind)

    def __str__(self) -> str:
        rows = (" ".join(self.marks[number] for number in row) for row in self.board.tolist())
        lines = (f"{number:>2} {row}" for number, row in enumerate(rows, 1))
        return "\n".join([*lines, "   " + " ".join(_COLUMNS[: self.columns])])

    @classmethod
    def _shape(cls) -> tuple[int, ...]:
        """An action is a flat index into this."""
        return (cls.rows, cls.columns, len(cls.kinds)) if cls.kinds else (cls.rows, cls.columns)


class _Observer:
    """A plane for each mark."""

    def __init__(self, rules: type[GridGame]) -> None:
        self._planes = np.zeros((len(rules.marks), rules.rows, rules.columns), np.float32)
        self.tensor, self.dict = self._planes.reshape(-1), {"observation": self._planes}

    def set_from(self, state: GridGame, player: int) -> None:
        self._planes[:] = state.board == np.arange(len(self._planes))[:, None, None]

    def string_from(self, state: GridGame, player: int) -> str:
        return str(state)


def _register(rules: type[GridGame]) -> None:
    for side in ("rows", "columns"):
        if getattr(rules, side, None) not in range(2, len(_COLUMNS) + 1):
            raise UserError(f"{rules.__name__}.{side} must be from 2 to {len(_COLUMNS)}")
    kind = _Type(
        short_name=rules.name,
        long_name=rules.__name__,
        dynamics=_Type.Dynamics.SEQUENTIAL,
        chance_mode=_Type.ChanceMode.DETERMINISTIC,
        information=_Type.Information.PERFECT_INFORMATION,
        utility=_Type.Utility.ZERO_SUM,
        reward_model=_Type.RewardModel.TERMINAL,
        max_num_players=2,
        min_num_players=2,
        provides_information_state_string=False,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
    )
    facts = pyspiel.GameInfo(
        num_distinct_actions=int(np.prod(rules._shape())),
        max_chance_outcomes=0,
        num_players=2,
        min_utility=-1.0,
        max_utility=1.0,
        utility_sum=0.0,
        max_game_length=rules.max_moves,
    )

    class Game(pyspiel.Game):
        __module__ = rules.__module__  # which tells whose plug-in it is

        def __init__(self, parameters: dict[str, Any] | None = None) -> None:
            super().__init__(kind, facts, parameters or {})

        def new_initial_state(self) -> GridGame:
            return rules(self)

        def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> _Observer:
            return _Observer(rules)

    pyspiel.register_game(kind, Game)
