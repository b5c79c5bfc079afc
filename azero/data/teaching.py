"""Games that a teacher labels. Each game's randomness comes from the seed and its own number."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from azero.cluster.pool import Memory
from azero.data.notes import Notes
from azero.players.names import PlayerSpec
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.rules.player import Advice, Forfeit, Player, Resignation
from azero.rules.records import GameRecord
from azero.rules.table import Table, moves_of, play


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
    def players(self) -> list[type[Player]]:
        return [spec.cls for spec in (self.teacher, self.player) if spec]

    def games_per_job(self, most: int) -> int:
        """Each job starts its own players, so that no game depends on those before it."""
        return min([most, *(player.batch for player in self.players if player.remembers)])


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

        def labelled(waiting: list[_Table], mover: Player = teacher) -> list[int]:
            advices = teacher.advise([t.state for t in waiting], [t.rng for t in waiting])
            for table, advice in zip(waiting, advices, strict=True):
                table.label(advice)
            return [a.action for a in advices] if mover is teacher else moves_of(mover)(waiting)

        batch = min(each.batch for each in lesson.players)
        for some in (tables[n : n + batch] for n in range(0, len(tables), batch)):
            if lesson.stage:
                list(play(some, [moves_of(player)]))
                for table in some:
                    table.rewind(*lesson.stage)
                next(play(some, [labelled]))
                list(play(some, [moves_of(player)]))
            else:
                list(play(some, [lambda waiting: labelled(waiting, player)]))
    return [table.record() for table in tables]


class _Table(Table):
    def __init__(self, game: Game, lesson: Lesson, number: int) -> None:
        rng = np.random.default_rng([lesson.seed, number])
        opening = game.random_opening(int(rng.integers(lesson.opening_moves + 1)), rng)
        super().__init__(game, opening, rng)
        self._all_moves, self._random_share = lesson.all_moves, lesson.random_share
        self._notes = Notes(game)

    def label(self, advice: Advice) -> None:
        if not self._all_moves:
            advice = advice._replace(actions=np.array([advice.action]), policy=np.ones(1))
        self._notes.add(len(self.state.history()), self.state, advice)

    def play(self, action: int) -> None:
        stray = self.rng.random() < self._random_share
        super().play(self.game.random_action(self.state, self.rng) if stray else action)

    def forfeit(self, reason: Forfeit) -> None:
        """An engine's failure says nothing of the position, so only a resignation is a result."""
        super().forfeit(reason)
        if self.end and not isinstance(reason, Resignation):
            self.end = self.end._replace(returns=None)

    def rewind(self, mean: float, deviation: float) -> None:
        """To a move whose share of the way through the game is drawn from a normal distribution."""
        history = self.state.full_history()
        turns = [number for number, move in enumerate(history) if move.player >= 0]
        while not 0 <= (share := self.rng.normal(mean, deviation)) <= 1:
            pass
        if turns:
            history = history[: turns[min(int(share * len(turns)), len(turns) - 1)]]
        self.state = self.game.replay(move.action for move in history)
        self.end, self._random_share = None, 0

    def record(self) -> GameRecord:
        return self._notes.written_into(super().record())
