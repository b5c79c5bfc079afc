"""Version 1 of the page's HTTP interface. docs/protocols.md lists the routes."""

import asyncio
import dataclasses
import json
import threading
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from azero.base.errors import UserError, unknown
from azero.base.settings import Settings
from azero.frontends.serving.access import MAX_ASKED_SIMULATIONS, MAX_NAME
from azero.frontends.serving.shelf import Shelf
from azero.frontends.views import marks
from azero.frontends.views.analysis import opinion_of
from azero.frontends.views.graph import graph_of
from azero.frontends.views.names import opener
from azero.frontends.views.ownership import has_ownership, ownership
from azero.frontends.web import catalogue, charts, positions
from azero.frontends.web import game_files as records
from azero.frontends.web.positions import Json, Line, Viewer
from azero.frontends.web.suite_pages import Sitting, Suites
from azero.frontends.web.turns import Turns, search
from azero.rules.picture import Shape
from azero.rules.player import Forfeit, Resignation
from azero.storage.history import History
from azero.storage.shards import shards_in

Name = Annotated[str, Field(max_length=MAX_NAME)]
NameInQuery = Annotated[str, Query(max_length=MAX_NAME)]


class PositionRequest(Line):
    ply: int | None = Field(None, ge=0)
    viewer: Viewer | None = None


class ActionRequest(Line):
    move: Name


class Thinker(Settings):
    model: Name = ""
    """A listed one; empty for a search without a network."""
    simulations: int = Field(0, ge=0, le=MAX_ASKED_SIMULATIONS)


class MoveRequest(Line, Thinker):
    opponent: Name = ""
    """A fixed one, in place of a search."""


class AnalysisRequest(Line, Thinker):
    viewer: Viewer | None = None
    ownership: bool = False
    graph: bool = False


class RecordRequest(Line):
    players: tuple[Name, Name] = ("", "")
    value: float | None = Field(None, ge=-1, le=1)
    ending: Name = "no result"


class SuiteRequest(Thinker):
    suite: Name
    group: Name = ""
    skip: int = Field(0, ge=0)
    missed: bool = False


def reply(content: Any, status: int = 200) -> Response:
    """Many times faster on a large board than FastAPI's own encoder, and takes NumPy's types."""
    text = json.dumps(
        content, separators=(",", ":"), allow_nan=False, default=lambda array: array.tolist()
    )
    return Response(text, status, media_type="application/json")


def game_routes(shelf: Shelf, turns: Turns) -> APIRouter:
    router = APIRouter()

    @router.get("/games")
    def games() -> Response:
        shelf.refresh()
        return reply({"games": catalogue.games(shelf), "runs": list(shelf.runs)})

    @router.get("/players")
    def players(game: NameInQuery) -> Response:
        shelf.refresh()
        return reply(catalogue.players(shelf.game(game), shelf))

    @router.post("/position")
    def position(asked: PositionRequest) -> Response:
        return reply(positions.describe(shelf.game(asked.game), asked, asked.ply, asked.viewer))

    @router.post("/action")
    def action(asked: ActionRequest) -> Response:
        game = shelf.game(asked.game)
        if (state := asked.state(game)).current_player() < 0:
            raise UserError("no player is to move in this position")
        return reply({"action": game.parse_action(state, asked.move)})

    @router.post("/move")
    async def move(asked: MoveRequest, request: Request) -> Response:
        return reply(await turns.take(request, lambda stop: _move(asked, shelf, stop)))

    @router.post("/analysis")
    async def analyse(asked: AnalysisRequest, request: Request) -> Response:
        return reply(await turns.take(request, lambda stop: _analysis(asked, shelf, stop)))

    @router.post("/open")
    async def open_(request: Request, game: NameInQuery, name: NameInQuery = "") -> Response:
        data = await request.body()
        opened = asyncio.to_thread(lambda: records.open_games(data, name, shelf.game(game), shelf))
        return reply(await opened)

    @router.post("/record")
    def record(asked: RecordRequest) -> Response:
        game = shelf.game(asked.game)
        return reply(records.write_game(game, asked, asked.players, asked.value, asked.ending))

    return router


def run_routes(shelf: Shelf, suites: Suites, turns: Turns) -> APIRouter:
    router, reading = APIRouter(), threading.Lock()
    histories: dict[str, History] = {}

    def check_run(name: str) -> None:
        if name not in shelf.runs and name not in shelf.find_runs():
            raise unknown("run", name, shelf.runs)

    def history(name: str) -> History:
        check_run(name)
        if name not in histories or histories[name].run.path != shelf.runs[name].path:
            histories[name] = History(shelf.runs[name])
        histories[name].update()
        return histories[name]

    def sitting(asked: SuiteRequest) -> Sitting:
        return suites.sitting(asked.suite, shelf, asked.model, asked.simulations)

    @router.get("/runs")
    def runs() -> Response:
        with reading:
            names = shelf.find_runs()
            return reply({"runs": [charts.summary(name, history(name)) for name in names]})

    @router.get("/charts")
    def curves(run: Annotated[list[Name], Query(max_length=charts.MAX_RUNS)]) -> Response:
        with reading:
            chosen = {name: history(name) for name in run}
            return reply({"charts": charts.charts(chosen, shelf.runs.values())})

    @router.get("/self-play")
    def self_play(run: NameInQuery, newest: int | None = None, known: int = -1) -> Response:
        check_run(run)
        if known == sum(shard.games for shard in shards_in(shelf.runs[run].games)[-1:]):
            return reply({"total": known, "games": []})
        return reply(records.self_play(shelf.runs[run], run, newest, shelf))

    @router.get("/suites")
    def listing() -> Response:
        return reply({"suites": suites.listing()})

    @router.post("/suite")
    async def suite(asked: SuiteRequest, request: Request) -> Response:
        def work(stop: threading.Event) -> Json:
            return sitting(asked).page(asked.group, asked.skip, asked.missed, stop)

        return reply(await turns.take(request, work))

    @router.post("/tally")
    async def tally(asked: SuiteRequest, request: Request) -> Response:
        found = await turns.take(request, lambda stop: sitting(asked).go_on(asked.group, stop))
        return reply(found)

    return router


def _move(asked: MoveRequest, shelf: Shelf, stop: threading.Event) -> Json:
    """Chance's outcome, a fixed opponent's move, or a search's."""
    game, rng = shelf.game(asked.game), np.random.default_rng()
    state, fixed = asked.state(game), catalogue.opponents(game)
    if state.is_terminal():
        raise UserError("the game is over")
    if state.is_chance_node():
        return {"action": game.random_action(state, rng)}
    if not asked.opponent:
        loaded = shelf.load(asked.model, game.name) if asked.model else None
        return {"action": search(game, loaded, asked.simulations, stop, state).result(0).action}
    if asked.opponent not in fixed:
        raise unknown("opponent", asked.opponent, fixed)
    try:
        return {"action": fixed[asked.opponent].move(game, state, rng)}
    except Resignation:
        return {"action": None}
    except Forfeit as reason:
        raise UserError(f"{asked.opponent} cannot move: {reason}") from None


def _analysis(asked: AnalysisRequest, shelf: Shelf, stop: threading.Event) -> Json:
    game = shelf.game(asked.game)
    viewer = opener(game) if asked.viewer is None else asked.viewer
    state, loaded = asked.state(game), shelf.load(asked.model, game.name) if asked.model else None
    picture, drawn = game.picture(state, viewer), dict[str, list[Shape]]()
    found: Json = {"sees_graph": bool(loaded and loaded.evaluator.reads_graph), "marks": drawn}
    if state.current_player() >= 0:
        opinion = opinion_of(search(game, loaded, asked.simulations, stop, state))
        found |= dataclasses.asdict(opinion)
        drawn |= marks.readings(game, state, viewer, opinion)
        if asked.graph and loaded and found["sees_graph"]:
            laid = graph_of(game, loaded.evaluator.encoder, state, picture)
            found["graph"], drawn["graph"] = dataclasses.asdict(laid), marks.graph(laid)
    if asked.ownership and has_ownership(game) and not state.is_chance_node():
        owners, source = ownership(game, loaded, state)
        found["ownership"] = {"owners": owners, "source": source}
        drawn["ownership"] = marks.ownership(picture, owners) if picture else []
    return found
