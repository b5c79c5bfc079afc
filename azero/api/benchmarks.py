"""`azero bench`."""

import re
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from azero.api.checks import check_range, seconds_of
from azero.config import resolve
from azero.errors import UserError
from azero.game import Game
from azero.nets.inference import NetworkEvaluator
from azero.nets.model import Model
from azero.nets.settings import NetworkSettings
from azero.players.names import load_model
from azero.registry import load_game
from azero.search import SearchSettings, UniformEvaluator
from azero.search.settings import MAX_SIMULATIONS
from azero.selfplay import Actor

_WARM_UP_STEPS = 20
_MAX_NODES = 200_000  # over all games at once, which bounds memory


@dataclass(frozen=True)
class BenchResult:
    game: str
    net: str
    sims: int
    games_at_once: int
    seconds: float
    sims_per_second: float
    network_share: float  # of the time
    evaluations_per_second: float  # positions that reached the network
    cache_hit_share: float  # of the positions that the search asked about
    microseconds_outside_network: float  # for each simulation


def bench(
    game: str,
    *,
    net: str = "32x3",
    sims: int = 200,
    games: int = 128,
    time: str | float = 10,
    seed: int = 0,
) -> BenchResult:
    """Times self-play with the game's recipe in this process, leaving out compilation.

    `net` is CHANNELSxBLOCKS with random weights, `none` for uniform output, or a model.
    """
    rules, duration = load_game(game), seconds_of(time)
    check_range("sims", sims, 1, MAX_SIMULATIONS)
    check_range("games", games, 1, 16_384)
    check_range("seed", seed, 0)
    rng, games = np.random.default_rng(seed), min(games, max(1, _MAX_NODES // sims))
    asked = {"search.simulations": sims, "selfplay.games": games, "selfplay.first_games": games}
    config = resolve({"game": rules.name, "selfplay.full_search_share": 1, **asked})
    network = None if net == "none" else NetworkEvaluator(rules, bench_model(rules, net, rng))
    actor = Actor(rules, network or UniformEvaluator(), config.search, config.selfplay, rng)

    def counts() -> np.ndarray:
        used = (network.network_seconds, network.evaluations, network.requests) if network else ()
        return np.array([perf_counter(), actor.search.simulations, *(used or (0, 0, 0))])

    if network:
        network.compile()
    # Short searches reach every stage of a move, and so load every kernel.
    brief = config.search.model_copy(update={"simulations": 2})
    Actor(rules, UniformEvaluator(), brief, config.selfplay, rng).play(_WARM_UP_STEPS)
    actor.play(2)
    before = counts()
    actor.play(1)
    while perf_counter() < before[0] + duration:
        actor.play(1)
    seconds, simulations, inside, evaluations, requests = (counts() - before).tolist()
    return BenchResult(
        rules.name,
        net,
        sims,
        games,
        seconds,
        sims_per_second=simulations / seconds,
        network_share=inside / seconds,
        evaluations_per_second=evaluations / seconds,
        cache_hit_share=1 - evaluations / requests if requests else 0.0,
        microseconds_outside_network=1e6 * (seconds - inside) / max(simulations, 1),
    )


def bench_model(game: Game, net: str, rng: np.random.Generator) -> Model:
    size = re.fullmatch(r"(\d+)x(\d+)", net.lower())
    if not size:
        try:
            return load_model(net, game)
        except UserError as error:
            raise UserError(f"--net takes a size like 32x3, none, or a model: {error}") from None
    settings = NetworkSettings.parse({"channels": size[1], "blocks": size[2]}, "--net")
    model = Model.untrained(game, settings, SearchSettings(), rng)
    # A new network's output is uniform, which would flatter the cache.
    return model.with_weights(model.bind(game)[1].initial_weights(rng, last_layers=0.5))
