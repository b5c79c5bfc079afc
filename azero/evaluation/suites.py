"""Reading sets of test positions: those that ship with a game, and users' files."""

import dataclasses
import json
from collections.abc import Callable, Iterable

from azero.base.errors import UserError, unknown
from azero.base.files import read_text, user_path
from azero.plugins.catalogue import of_all_games
from azero.plugins.registry import load_game
from azero.rules.game import State
from azero.rules.records import Problem


def named_suites() -> dict[str, Callable[[], Iterable[Problem]]]:
    return of_all_games("suites")


def load_suite(name: str) -> list[tuple[Problem, State]]:
    """Each problem with its state. Every line is checked before any position is searched."""
    suites, path = named_suites(), user_path(name)
    if name in suites:
        return [(problem, _state_of(problem)) for problem in suites[name]()]
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise unknown("suite", name, suites)
    readers = of_all_games("problem_readers")
    read = readers.get(path.suffix.lower(), _read_json)
    problems = []
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if line.strip("\x1a") and not line.startswith("#"):
            try:
                problem = read(line)
                problem = dataclasses.replace(problem, id=problem.id or f"line-{number}")
                problems.append((problem, _state_of(problem)))
            except UserError as error:
                raise UserError(f"{path}, line {number}: {error}") from None
    if not problems:
        raise UserError(f"{path} holds no positions")
    return problems


def _read_json(line: str) -> Problem:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise UserError('expected one JSON object with "game", "actions" and "good"')
    if not isinstance(row.get("game"), str):
        raise UserError('"game" must be an OpenSpiel game string')
    for key in ("actions", "good"):
        numbers = row.get(key)
        if not isinstance(numbers, list) or not all(map(_is_whole, numbers)):
            raise UserError(f'"{key}" must be a list of action numbers')
    name, group = ("" if row.get(key) is None else str(row[key]) for key in ("id", "group"))
    actions, good = (tuple(map(int, row[key])) for key in ("actions", "good"))
    return Problem(name, group or "all", row["game"], actions, good)


def _is_whole(number: object) -> bool:
    return type(number) is int or (type(number) is float and number.is_integer())


def _state_of(problem: Problem) -> State:
    game = load_game(problem.game)
    state = game.replay(problem.actions, problem.start)
    if state.is_terminal() or state.is_chance_node():
        raise UserError("no player is to move in this position")
    if not problem.good:
        raise UserError("it lists no good move")
    if illegal := set(problem.good).difference(game.legal_actions(state)):
        raise UserError(f"the good move {min(illegal)} is illegal in this position")
    return state
