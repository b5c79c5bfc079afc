"""A suite's positions with a model's answers, a page at a time."""

import functools
import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from azero.base.errors import UserError, unknown
from azero.evaluation.suites import load_suite, named_suites
from azero.frontends.serving.shelf import Shelf
from azero.frontends.views import marks
from azero.frontends.web import positions, turns
from azero.frontends.web.positions import Json, Line
from azero.plugins.blame import blaming
from azero.plugins.registry import load_game
from azero.rules.records import Problem
from azero.storage.discovery import free_name

log = logging.getLogger(__name__)

PAGE = 20  # positions


class Suites:
    """The named ones, and those of `files`, which are read and checked at once."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._sources: dict[str, Callable[[], Iterable[Problem]]] = named_suites()
        for path in files:
            problems = [problem for problem, _ in load_suite(str(path.absolute()))]
            self._sources[free_name(path.name, self._sources)] = problems.copy

    @functools.cached_property
    def _problems(self) -> dict[str, list[Problem]]:
        """Without those that are empty, or whose plug-in fails."""
        found = {}
        for name, source in self._sources.items():
            try:
                with blaming():
                    found[name] = list(source())
            except UserError as error:
                log.warning("the suite %s is left out: %s", name, error)
        return {name: problems for name, problems in found.items() if problems}

    def listing(self) -> list[Json]:
        return [
            {"name": name, "game": problems[0].game, "groups": Counter(p.group for p in problems)}
            for name, problems in self._problems.items()
        ]

    def page(self, name: str, group: str, skip: int) -> tuple[int, list[Problem]]:
        """The size of the group, or of the whole suite; and the page."""
        if name not in self._problems:
            raise unknown("suite", name, self._problems)
        problems = [problem for problem in self._problems[name] if group in ("", problem.group)]
        return len(problems), problems[skip : skip + PAGE]


def answers(
    problems: list[Problem], shelf: Shelf, model: str, simulations: int, stop: threading.Event
) -> list[Json]:
    by_game, found = defaultdict(list), {}
    for problem in problems:
        by_game[problem.game].append(problem)
    for text, own in by_game.items():
        game = shelf.trusted_game(load_game(text).name)
        states = [game.replay(problem.actions, problem.start) for problem in own]
        loaded = shelf.load(model, game.name) if model else None
        search = turns.search(game, loaded, states, simulations, stop)
        for tree, (problem, state) in enumerate(zip(own, states, strict=True)):
            action, mover = search.result(tree).action, state.current_player()
            line = Line(game=game.name, start=problem.start, actions=list(problem.actions))
            picture = game.picture(state, mover)
            found[problem] = {
                "id": problem.id,
                "line": line.model_dump(),
                "board": positions.board(game, state, picture),
                "mover": mover,
                "answer": positions.move(game, state, picture, action),
                "good": [positions.move(game, state, picture, good) for good in problem.good],
                "solved": action in problem.good,
                "marks": marks.answer(picture, action, problem.good) if picture else [],
            }
    return [found[problem] for problem in problems]
