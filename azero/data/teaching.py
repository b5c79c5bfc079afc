"""Games that a teacher labels. Each game's randomness comes from the seed and its own number."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from azero.cluster.pool import Memory
from azero.players.names import PlayerSpec
from azero.plugins.registry import load_game
from azero.rules.game import MAX_MOVES, Game, State, side
from azero.rules.player import Advice, Forfeit, Resignation
from azero.rules.records import FORFEIT, GameRecord

T = TypeVar("T")
Ask = Callable[[list[State], list[np.random.Generator]], list[T]]


@dataclass(frozen=True)
class Lesson:
    game: str
    teacher: PlayerSpec
    player: PlayerSpec | None  # who makes the moves, if not the teacher
    seed: int
    opening_moves: int
    random_share: float
    all_moves: bool  # the target is every move that the teacher finds good, not just its own
    stage: tuple[float, float] | None  # of the one position to label: a mean and a deviation

    @property
    def batch(self) -> int:
        return min(spec.cls.batch for spec in (self.teacher, self.player or self.teacher))


def teach_in_turn(memory: Memory, lessons: Sequence[Lesson], numbers: range) -> list[GameRecord]:
    """A job. The lessons, one for each board, take turns by the games' numbers."""
    records: dict[int, GameRecord] = {}
    for turn, lesson in enumerate(lessons):
        if own := [number for number in numbers if number % len(lessons) == turn]:
            records |= zip(own, _teach(lesson, own), strict=True)
    return [records[number] for number in numbers]


def _teach(lesson: Lesson, numbers: Sequence[int]) -> list[GameRecord]:
    """With a stage, a game is cut there and played on without random moves."""
    game = load_game(lesson.game)
    tables = [_Table(game, lesson, number) for number in numbers]
    with contextlib.ExitStack() as stack:
        teacher = stack.enter_context(lesson.teacher.build(game))
        player = stack.enter_context(lesson.player.build(game)) if lesson.player else teacher

        def play(label: bool, random_share: float, own_move: bool, moves: int = MAX_MOVES) -> None:
            for _ in range(moves):
                if not (going := [table for table in tables if not table.ending]):
                    return
                if label:
                    for table, advice in _ask(teacher.advise, going):
                        table.label(advice)
                        if own_move:
                            table.play(advice.action, random_share)
                if not (label and own_move):
                    for table, action in _ask(player.choose, [t for t in going if not t.ending]):
                        table.play(action, random_share)

        play(not lesson.stage, lesson.random_share, own_move=player is teacher)
        if lesson.stage:
            for table in tables:
                table.rewind(*lesson.stage)
            play(True, 0, own_move=True, moves=1)
            play(False, 0, own_move=False)
    return [table.record() for table in tables]


class _Table:
    """One game in progress."""

    def __init__(self, game: Game, lesson: Lesson, number: int) -> None:
        self._game, self._all_moves = game, lesson.all_moves
        self.rng = np.random.default_rng([lesson.seed, number])
        self.state = game.random_opening(int(self.rng.integers(lesson.opening_moves + 1)), self.rng)
        self.ending = ""
        self._value: float | None = None
        self._targets: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._values: dict[int, float] = {}

    def label(self, advice: Advice) -> None:
        move, own = len(self.state.history()), Advice.among(advice.action, [advice.action])
        target = advice if self._all_moves else own
        self._targets[move] = target.actions, target.policy
        self._values[move] = side(self.state.current_player()) * advice.value

    def play(self, action: int, random_share: float) -> None:
        game, state = self._game, self.state
        stray = self.rng.random() < random_share
        state.apply_action(game.random_action(state, self.rng) if stray else action)
        game.roll(state, self.rng)
        if state.is_terminal() and not game.is_cut_off(state):
            self.ending, self._value = "finished", game.value(state)
        elif state.is_terminal() or state.move_number() >= MAX_MOVES:
            self.ending = "cut off"

    def forfeit(self, reason: Forfeit) -> None:
        """An engine's failure says nothing of the position, so only a resignation is a result."""
        self.ending = f"{FORFEIT}{reason}"
        if isinstance(reason, Resignation):
            self.ending, self._value = "resigned", -side(self.state.current_player())

    def rewind(self, mean: float, deviation: float) -> None:
        """To a move whose share of the way through the game is drawn from a normal distribution."""
        history = self.state.full_history()
        turns = [number for number, move in enumerate(history) if move.player >= 0] or [
            len(history)
        ]
        while not 0 <= (share := self.rng.normal(mean, deviation)) <= 1:
            pass
        kept = history[: turns[min(int(share * len(turns)), len(turns) - 1)]]
        self.state = self._game.replay(move.action for move in kept)
        self.ending, self._value = "", None

    def record(self) -> GameRecord:
        record = GameRecord.of_moves(
            self._game.name, self.state.history(), self._value, self.ending
        )
        return record.teaching(self._targets, self._values)


def _ask(ask: Ask[T], tables: list[_Table]) -> list[tuple[_Table, T]]:
    try:
        answers = ask([t.state for t in tables], [t.rng for t in tables]) if tables else []
    except Forfeit as reason:
        (table,) = tables
        table.forfeit(reason)
        return []
    return list(zip(tables, answers, strict=True))
