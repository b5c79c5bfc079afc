"""A suite's positions with a model's answers, a page at a time, and the totals of all of them."""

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
from azero.frontends.views.grid import picture_of
from azero.frontends.web import positions, turns
from azero.frontends.web.positions import GameSoFar, Json
from azero.plugins.blame import blaming
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.rules.records import Problem
from azero.storage.discovery import free_name

log = logging.getLogger(__name__)

PAGE = 20  # positions
_SITTINGS_KEPT = 32


class Suites:
    """The named ones, and those of `files`, which are read and checked at once."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._sources: dict[str, Callable[[], Iterable[Problem]]] = named_suites()
        for path in files:
            problems = [problem for problem, _ in load_suite(str(path.absolute()))]
            self._sources[free_name(path.name, self._sources)] = problems.copy
        self._answers = functools.lru_cache(_SITTINGS_KEPT)(lambda *key: dict[Problem, int]())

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

    def sitting(self, name: str, shelf: Shelf, model: str, simulations: int) -> "Sitting":
        """With the answers that the same weights have given already."""
        if name not in self._problems:
            raise unknown("suite", name, self._problems)
        problems = self._problems[name]
        weights = model and shelf.load(model, _game_of(problems[0], shelf).name).model.digest
        answers = self._answers(name, model, weights, simulations)
        return Sitting(problems, answers, shelf, model, simulations)


class Sitting:
    """One model at one strength on one suite. It searches as `azero suite` does, with no clock."""

    def __init__(
        self,
        problems: list[Problem],
        answers: dict[Problem, int],
        shelf: Shelf,
        model: str,
        simulations: int,
    ) -> None:
        self._problems, self._answers = problems, answers
        self._shelf, self._model, self._simulations = shelf, model, simulations

    def page(self, group: str, skip: int, missed: bool, stop: threading.Event) -> Json:
        """With `missed`, of those that have been searched and missed so far."""
        listed = [problem for problem in self._problems if group in ("", problem.group)]
        if missed:
            listed = [p for p in listed if p in self._answers and self._answers[p] not in p.good]
        shown = listed[skip : skip + PAGE]
        self._answer([problem for problem in shown if problem not in self._answers], stop)
        return {"total": len(listed), "positions": list(map(self._describe, shown))}

    def go_on(self, group: str, stop: threading.Event) -> Json:
        """Searches some more positions, those of `group` first, and gives each group's totals."""
        left = [problem for problem in self._problems if problem not in self._answers]
        left.sort(key=lambda problem: problem.group != group)
        self._answer(left[: turns.positions_in_a_turn(self._simulations, 256)], stop)
        totals: dict[str, Counter[str]] = defaultdict(Counter)
        for problem in self._problems:
            answer = self._answers.get(problem)
            searched, solved = int(answer is not None), int(answer in problem.good)
            totals[problem.group].update(total=1, searched=searched, solved=solved)
        return {"groups": [{"name": name, **counts} for name, counts in totals.items()]}

    def _answer(self, problems: list[Problem], stop: threading.Event) -> None:
        by_game = defaultdict(list)
        for problem in problems:
            by_game[problem.game].append(problem)
        for own in by_game.values():
            game = _game_of(own[0], self._shelf)
            states = [game.replay(problem.actions, problem.start) for problem in own]
            loaded = self._shelf.load(self._model, game.name) if self._model else None
            search = turns.whole_search(game, loaded, self._simulations, stop, states)
            self._answers.update((p, search.result(tree).action) for tree, p in enumerate(own))

    def _describe(self, problem: Problem) -> Json:
        game, action = _game_of(problem, self._shelf), self._answers[problem]
        state = game.replay(problem.actions, problem.start)
        picture = picture_of(game, state, state.current_player())
        line = GameSoFar(game=game.name, start=problem.start, actions=list(problem.actions))
        return {
            "id": problem.id,
            "line": line.model_dump(),
            "board": positions.board(game, state, picture),
            "mover": state.current_player(),
            "answer": positions.move(game, state, picture, action),
            "good": [positions.move(game, state, picture, good) for good in problem.good],
            "solved": action in problem.good,
            "marks": marks.answer(picture, action, problem.good) if picture else [],
        }


def _game_of(problem: Problem, shelf: Shelf) -> Game:
    return shelf.trusted_game(load_game(problem.game).name)
