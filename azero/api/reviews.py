"""`azero review`."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from azero.base.arguments import check_range
from azero.base.errors import UserError
from azero.base.files import make_folder, read_bytes, user_path, write_atomically
from azero.frontends.views import names
from azero.frontends.views.game_trees import open_trees, write_trees
from azero.frontends.views.guesswork import Guesswork
from azero.frontends.views.review import Verdict, annotate, judge_moves, steps_of
from azero.inference.evaluator import NetworkEvaluator
from azero.players.names import parse_player
from azero.players.network import NetworkPlayer
from azero.plugins.registry import load_game
from azero.rules.game import Game, State
from azero.rules.game_trees import GameTree
from azero.search import Driver, Evaluator, Search, SearchSettings

SIMULATIONS = 128  # unless the model's name gives them
_MOST_SIMULATIONS = 50_000  # of the moves that are searched at once, which bounds memory


@dataclass(frozen=True)
class ReviewedMove(Verdict):
    ply: int  # from 1
    number: str  # as the game's notation counts


@dataclass(frozen=True)
class ReviewResult:
    game: str
    sides: list[str]  # by player
    players: list[str]
    model: str  # empty for a search without one
    simulations: int
    moves: list[ReviewedMove] = field(repr=False)
    unplayed: str  # why the review stops short of the game's end, if it does
    file: Path
    scored: bool  # scores and losses are in points


def review(
    file: str | Path,
    model: str | Path | None = None,
    *,
    number: int = 1,
    out: str | Path | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> ReviewResult:
    """Finds what each move cost in the file's game of that `number`, and annotates a copy of it.

    The default `model` is the pretrained one, or else a search without a network.
    """
    check_range("number", number, 1)
    game_tree = _read(path := user_path(file), number)
    game = load_game(game_tree.game)
    steps, faults = steps_of(game, game_tree), game_tree.children()[game_tree.main_line()[-1]][:1]
    unplayed = "".join(game_tree.nodes[index].fault for index in faults)
    if not steps:
        raise UserError(f"game {number} of {path} has no move to review. {unplayed}".strip())
    name = str(model or ("pretrained" if game.shipped_models() else ""))
    evaluator, settings = _searcher(game, name)
    target = _target(path, game, out)

    search = functools.partial(_search, game, evaluator, settings)
    todo, verdicts = list(steps.values()), list[Verdict]()
    batch = max(1, min(32, _MOST_SIMULATIONS // (settings.simulations + 1)))
    for first in range(0, len(todo), batch):
        verdicts += judge_moves(game, search, todo[first : first + batch + 1], batch)
        report(len(verdicts), len(todo))

    moved = [index for index in game_tree.main_line() if game_tree.nodes[index].name]
    plies = {index: ply for ply, index in enumerate(moved, 1)}
    moves = [
        ReviewedMove(
            **vars(verdict), ply=plies[n], number=game_tree.nodes[n].number or str(plies[n])
        )
        for n, verdict in zip(steps, verdicts, strict=True)
    ]
    annotate(game, game_tree, verdicts)
    write_atomically(target, write_trees([game_tree], load_game).encode(errors="replace"))
    sides, players = [side for side, _ in names.sides(game)], list(game_tree.names)
    return ReviewResult(
        game.name,
        sides,
        players,
        name,
        settings.simulations,
        moves,
        unplayed,
        target,
        game.payoffs.is_scored,
    )


def _read(path: Path, number: int) -> GameTree:
    data = read_bytes(path)
    try:
        return open_trees(data, path.name, load_game, only=number).game_trees[0]
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _searcher(game: Game, name: str) -> tuple[Evaluator, SearchSettings]:
    if not name:
        return Guesswork(game), SearchSettings(algorithm="puct", simulations=SIMULATIONS)
    spec = parse_player(name, game)
    if not spec.model or not isinstance(options := spec.options, NetworkPlayer.Options):
        raise UserError(f"only a model can review a game, and {name} is none")
    if options.sims is None:
        options = options.model_copy(update={"sims": SIMULATIONS})
    return NetworkEvaluator(game, spec.model), options.search(spec.model)


def _search(
    game: Game, evaluator: Evaluator, settings: SearchSettings, states: Sequence[State]
) -> Search:
    driver = Driver(game, evaluator, settings, len(states))
    driver.run(states)
    return driver.search


def _target(source: Path, game: Game, out: str | Path | None) -> Path:
    """No file is ever replaced."""
    if out is None:
        endings = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
        paths = (Path(f"{source.stem}-review{ending}{game.record_suffix}") for ending in endings)
        out = next(path for path in paths if not path.exists())
    if (target := user_path(out)).exists():
        raise UserError(f"{target} exists: name a new file for --out")
    make_folder(target.parent)
    return target
