"""The requests that need a search, and their answers: a move, an analysis and a review."""

import dataclasses
import functools
import threading
from typing import Annotated

import numpy as np
from pydantic import Field

from azero.base.errors import UserError, unknown
from azero.base.settings import Settings
from azero.frontends.serving.access import MAX_ASKED_SIMULATIONS, MAX_NAME
from azero.frontends.serving.shelf import Shelf
from azero.frontends.views import marks
from azero.frontends.views.analysis import Opinion, opinion_of
from azero.frontends.views.graph import graph_of
from azero.frontends.views.grid import picture_of
from azero.frontends.views.ownership import has_ownership, ownership
from azero.frontends.views.review import Searcher, Step, judge_moves, values_after
from azero.frontends.web import catalogue, turns
from azero.frontends.web.positions import GameSoFar, Json, Viewer, viewer_of
from azero.inference.evaluator import Loaded
from azero.rules.game import Game, State
from azero.rules.picture import Shape
from azero.rules.player import Forfeit, Resignation

MAX_REVIEWED = 8  # moves that one request judges
_VALUED = 10  # moves that get a value when there is no search
_PLAYED_SIMULATIONS = 128  # at most, for the value of a game's move that the search passed over

Name = Annotated[str, Field(max_length=MAX_NAME)]


class Thinker(Settings):
    model: Name = ""
    """A listed one; empty for a search without a network."""
    simulations: int = Field(0, ge=0, le=MAX_ASKED_SIMULATIONS)

    def load(self, shelf: Shelf, game: Game) -> Loaded | None:
        return shelf.load(self.model, game.name) if self.model else None


class MoveRequest(GameSoFar, Thinker):
    opponent: Name = ""
    """A fixed one, in place of a search."""


class AnalysisRequest(GameSoFar, Thinker):
    viewer: Viewer | None = None
    ownership: bool = False
    graph: bool = False
    played: int | None = None
    """The action that the game goes on with."""
    untimed: bool = False


class ReviewRequest(Thinker):
    lines: list[GameSoFar] = Field(min_length=1, max_length=MAX_REVIEWED + 1)
    """The next moves of one game. Each line ends with one."""


def move(asked: MoveRequest, shelf: Shelf, stop: threading.Event) -> Json:
    """Chance's outcome, a fixed opponent's move, or a search's."""
    game, rng = shelf.game(asked.game), np.random.default_rng()
    state, fixed = asked.state(game), catalogue.opponents(game)
    if state.is_terminal():
        raise UserError("the game is over")
    if state.is_chance_node():
        return {"action": game.random_action(state, rng)}
    if not asked.opponent:
        search = turns.search(game, asked.load(shelf, game), asked.simulations, stop, state)
        return {"action": search.result(0).action}
    if asked.opponent not in fixed:
        raise unknown("opponent", asked.opponent, fixed)
    try:
        return {"action": fixed[asked.opponent].move(game, state, rng)}
    except Resignation:
        return {"action": None}
    except Forfeit as reason:
        raise UserError(f"{asked.opponent} cannot move: {reason}") from None


def analysis(asked: AnalysisRequest, shelf: Shelf, stop: threading.Event) -> Json:
    game = shelf.game(asked.game)
    viewer = viewer_of(game, asked.viewer)
    state, loaded = asked.state(game), asked.load(shelf, game)
    picture, drawn = picture_of(game, state, viewer), dict[str, list[Shape]]()
    found: Json = {"sees_graph": bool(loaded and loaded.evaluator.reads_graph), "marks": drawn}
    if state.current_player() >= 0:
        opinion = _opinion(asked, game, loaded, state, stop)
        unfinished = opinion.simulations < asked.simulations and not opinion.proven
        forced = len(game.searched_actions([state]).items) == 1
        found |= dataclasses.asdict(opinion) | {"out_of_time": unfinished and not forced}
        drawn |= marks.readings(game, state, viewer, opinion, asked.played)
        if asked.graph and loaded and found["sees_graph"]:
            laid = graph_of(game, loaded.evaluator.encoder, state, picture)
            found["graph"], drawn["graph"] = dataclasses.asdict(laid), marks.graph(laid)
    if asked.ownership and has_ownership(game) and not state.is_chance_node():
        count = game.count(state) if state.is_terminal() else None
        owners, source = (count.owners, "as counted") if count else ownership(game, loaded, state)
        found["ownership"] = {"owners": owners, "source": source}
        drawn["ownership"] = marks.ownership(picture, owners) if picture else []
    return found


def _opinion(
    asked: AnalysisRequest, game: Game, loaded: Loaded | None, state: State, stop: threading.Event
) -> Opinion:
    """The move that was played has a value. Without a search, so do the likeliest moves."""
    if asked.untimed:
        opinion = opinion_of(turns.whole_search(game, loaded, asked.simulations, stop, [state]))
    else:
        opinion = opinion_of(turns.search(game, loaded, asked.simulations, stop, state))
    likeliest = [] if asked.simulations else opinion.candidates[:_VALUED]
    wanted = [
        each.action
        for each in opinion.candidates
        if each.value is None and (each.action == asked.played or each in likeliest)
    ]
    search = _searcher(game, loaded, min(opinion.simulations, _PLAYED_SIMULATIONS), stop)
    values = dict(zip(wanted, values_after(game, search, state, wanted), strict=True))
    valued = [
        dataclasses.replace(each, value=values.get(each.action, each.value))
        for each in opinion.candidates
    ]
    return dataclasses.replace(opinion, candidates=valued)


def review(asked: ReviewRequest, shelf: Shelf, stop: threading.Event) -> Json:
    """Of as many of the first lines as make one turn."""
    game, steps = shelf.game(asked.lines[0].game), []
    count = turns.positions_in_a_turn(asked.simulations // 4, MAX_REVIEWED)
    for line in asked.lines[: count + 1]:
        after = line.state(game)
        before = game.replay(line.actions[:-1], line.start, line.recorded)
        if not line.actions or before.is_chance_node():
            raise UserError("a line to review ends with a player's move")
        steps.append(Step(before, line.actions[-1], after))
    search = _searcher(game, asked.load(shelf, game), asked.simulations, stop)
    return {"moves": list(map(vars, judge_moves(game, search, steps, count)))}


def _searcher(
    game: Game, loaded: Loaded | None, simulations: int, stop: threading.Event
) -> Searcher:
    return functools.partial(turns.whole_search, game, loaded, simulations, stop)
