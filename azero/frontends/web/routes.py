"""Version 1 of the page's HTTP interface. docs/protocols.md lists the routes."""

import asyncio
import json
import threading
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from azero.base.errors import UserError, unknown
from azero.base.settings import Settings
from azero.frontends.serving.access import MAX_NAME
from azero.frontends.serving.shelf import Shelf
from azero.frontends.views.game_trees import MAX_GAMES, write_trees
from azero.frontends.views.review import Verdict, annotate
from azero.frontends.web import catalogue, charts, game_files, positions, thinking
from azero.frontends.web.positions import GameSoFar, Json, Viewer
from azero.frontends.web.suite_pages import Sitting, Suites
from azero.frontends.web.thinking import AnalysisRequest, MoveRequest, Name, ReviewRequest, Thinker
from azero.frontends.web.turns import Turns
from azero.rules.game_trees import GameTree
from azero.storage.history import History
from azero.storage.run_games import shards_in

NameInQuery = Annotated[str, Query(max_length=MAX_NAME)]


class PositionRequest(GameSoFar):
    ply: int | None = Field(None, ge=0)
    viewer: Viewer | None = None


class ActionRequest(GameSoFar):
    move: Name


class RecordRequest(GameSoFar):
    players: tuple[Name, ...] = ()
    value: float | None = Field(None, ge=-1, le=1)
    ending: Name = "no result"


class SaveRequest(Settings):
    games: list[GameTree] = Field(min_length=1, max_length=MAX_GAMES)
    reviews: list[list[Verdict]] = []
    """For each game: those of the first moves of its main line."""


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
        found = {"games": catalogue.games(shelf), "runs": list(shelf.runs)}
        return reply(found | {"newest": catalogue.newest_model(shelf)})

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
        return reply(await turns.take(request, lambda stop: thinking.move(asked, shelf, stop)))

    @router.post("/analysis")
    async def analyse(asked: AnalysisRequest, request: Request) -> Response:
        return reply(await turns.take(request, lambda stop: thinking.analysis(asked, shelf, stop)))

    @router.post("/review")
    async def review(asked: ReviewRequest, request: Request) -> Response:
        return reply(await turns.take(request, lambda stop: thinking.review(asked, shelf, stop)))

    @router.post("/open")
    async def open_(request: Request, game: NameInQuery, name: NameInQuery = "") -> Response:
        data = await request.body()

        def work() -> Json:
            return game_files.open_games(data, name, shelf.game(game), shelf)

        return reply(await asyncio.to_thread(work))

    @router.post("/record")
    def record(asked: RecordRequest) -> Response:
        game = shelf.game(asked.game)
        return reply(game_files.write_game(game, asked, asked.players, asked.value, asked.ending))

    @router.post("/save")
    def save(asked: SaveRequest) -> Response:
        for game_tree, verdicts in zip(asked.games, asked.reviews, strict=False):
            if verdicts:
                annotate(shelf.game(game_tree.game), game_tree, verdicts)
        game, text = shelf.game(asked.games[0].game), write_trees(asked.games, shelf.game)
        return reply({"name": game.family + game.record_suffix, "text": text})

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
        return reply(game_files.self_play(shelf.runs[run], run, newest, shelf))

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
