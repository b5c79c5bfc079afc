"""A search for a person: all that a model thinks of a position."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import softmax

from azero.frontends.views.names import name_of
from azero.rules.game import Game, State
from azero.search import Search

LINE_MOVES = 12  # that are shown


@dataclass(frozen=True)
class Candidate:
    move: str
    action: int
    policy: float  # the network's, before any search
    visits: int
    value: float | None  # None if it was never visited
    line: tuple[str, ...]  # this move, and the most visited ones after it
    actions: tuple[int, ...]  # of that line


@dataclass(frozen=True)
class Opinion:
    """A value is the return that the mover can expect at the end."""

    value: float
    network_value: float  # before any search
    proven: bool
    simulations: int
    candidates: list[Candidate]  # the move to play, and then the others by visits and by policy
    values: list[float]  # like `value`, for each player


def opinion_of(search: Search) -> Opinion:
    """Of tree 0."""
    game, state, result = search.game, search.root(0), search.result(0)
    legal = game.all_legal_actions([state])
    logits, values = search.evaluator.evaluate([state], legal)
    priors = dict(zip(legal.items.tolist(), softmax(logits).tolist(), strict=True))
    visited = {line.actions[0]: line for line in search.lines(0, len(priors))}
    by_policy = sorted(priors, key=lambda action: -priors[action])
    candidates = []
    for action in dict.fromkeys([result.action, *visited, *by_policy]):
        line = visited.get(action)
        actions = tuple(line.actions[:LINE_MOVES] if line else [action])
        visits, value = (line.visits, line.value) if line else (0, None)
        moves = named(game, state, actions)
        candidates.append(
            Candidate(moves[0], action, priors[action], visits, value, moves, actions)
        )
    bare = game.expected([state], values).item(state.current_player())
    total = int(result.visits.sum())
    return Opinion(result.value, bare, result.proven, total, candidates, result.values.tolist())


def named(game: Game, state: State, actions: Sequence[int]) -> tuple[str, ...]:
    moves = []
    for action in actions:
        moves.append(name_of(game, state, action))
        state = state.child(action)
    return tuple(moves)
