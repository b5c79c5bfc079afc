"""`azero suite`."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from azero.base.arguments import check_range
from azero.evaluation.suites import load_suite
from azero.players.names import AnyPlayer, parse_player
from azero.plugins.registry import load_game
from azero.rules.game import Game, State
from azero.rules.player import Forfeit, Player
from azero.rules.records import Problem

SMALL_SUITE = 20  # positions


@dataclass(frozen=True)
class Answer:
    id: str
    group: str
    action: int | None  # None if an engine forfeited
    solved: bool
    move: str  # in the game's notation, or why there is none
    good: list[str]
    board: str  # drawn if it is not solved, or if the suite is small


@dataclass(frozen=True)
class Tally:
    total: int
    solved: int
    share: float

    @classmethod
    def of(cls, answers: list[Answer]) -> "Tally":
        solved = sum(answer.solved for answer in answers)
        return cls(len(answers), solved, solved / len(answers))


@dataclass(frozen=True)
class SuiteResult(Tally):
    groups: dict[str, Tally]
    positions: list[Answer] = field(repr=False)


def suite(
    name: str | Path,
    player: AnyPlayer,
    *,
    seed: int = 0,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> SuiteResult:
    """Asks a player for its move in each position of a named suite, or of a file."""
    check_range("seed", seed, 0)
    problems = load_suite(str(name))
    by_game: dict[Game, list[int]] = defaultdict(list)
    for index, (problem, _) in enumerate(problems):
        by_game[load_game(problem.game)].append(index)
    specs = {game: parse_player(player, game) for game in by_game}

    answers: dict[int, Answer] = {}
    small = len(problems) <= SMALL_SUITE
    for game, indices in by_game.items():
        with specs[game].build(game) as built:
            for start in range(0, len(indices), built.batch):
                batch = indices[start : start + built.batch]
                rngs = [np.random.default_rng([seed, index]) for index in batch]
                answered = _answer(built, [problems[index] for index in batch], rngs, small)
                answers.update(zip(batch, answered, strict=True))
                report(len(answers), len(problems))

    positions = [answers[index] for index in range(len(problems))]
    groups: dict[str, list[Answer]] = defaultdict(list)
    for answer in positions:
        groups[answer.group].append(answer)
    tallies = {group: Tally.of(members) for group, members in groups.items()}
    return SuiteResult(**vars(Tally.of(positions)), groups=tallies, positions=positions)


def _answer(
    player: Player,
    problems: list[tuple[Problem, State]],
    rngs: list[np.random.Generator],
    draw_all: bool,
) -> list[Answer]:
    game, reason = player.game, ""
    try:
        actions: list[int | None] = [*player.choose([state for _, state in problems], rngs)]
    except Forfeit as forfeit:
        actions, reason = [None], f"none: {forfeit}"
    answers = []
    for (problem, state), action in zip(problems, actions, strict=True):
        solved = action in problem.good
        move = reason if action is None else game.format_action(state, action)
        good = [game.format_action(state, good) for good in problem.good]
        board = ""
        if draw_all or not solved:
            board = f"{game.draw(state)}\n{game.side_name(state.current_player())} to move"
        answers.append(Answer(problem.id, problem.group, action, solved, move, good, board))
    return answers
