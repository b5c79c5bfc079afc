"""`azero rate`."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from azero.api.checks import check_games
from azero.base.arguments import check_workers
from azero.base.errors import UserError
from azero.base.files import locked, several, slug, user_path, write_atomically
from azero.cluster import open_pool
from azero.evaluation.arena import Pairing, forfeits, play_on, write_games
from azero.evaluation.ratings import Results
from azero.evaluation.ratings.elo import fit_elo
from azero.evaluation.ratings.plots import plot_clusters, plot_elo
from azero.evaluation.ratings.scores import mean_of
from azero.evaluation.ratings.som import SelfOrganisingMap
from azero.evaluation.ratings.table import Rating, to_csv
from azero.evaluation.results import ResultStore, Scores, totals
from azero.players.names import AnyPlayer, PlayerSpec, parse_entrants, parse_player
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.storage.folder import RunFolder

MAX_PLAYERS = 200
_NEIGHBOURS = 2  # a checkpoint meets this many of its own run's earlier ones


@dataclass(frozen=True)
class RateResult:
    game: str
    anchor: str
    ratings: list[Rating]  # strongest first
    new_games: int
    clusters: list[list[str]] | None  # strongest first
    forfeits: list[dict[str, object]]
    files: dict[str, Path]


def rate(
    game: str,
    players: Sequence[AnyPlayer] | AnyPlayer,
    *,
    games: int = 20,
    seed: int = 0,
    opening: int | None = None,
    anchor: str | None = None,
    ladder: bool | None = None,
    clusters: bool = False,
    save: bool = False,
    out: str | Path | None = None,
    workers: int | None = None,
    address: str | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> RateResult:
    """Plays the games that `out` lacks, up to `games` for each pairing, and rates the players.

    A run stands for its checkpoints. By default the game's ladder joins if no fixed opponent is
    named, and `out` is the first run's `ratings` folder, or else `ratings/GAME`.
    """
    rules = load_game(game)
    opening = check_games(rules, games, seed, opening)
    check_workers(workers, address)
    field, zero = _field(rules, several(players), anchor, ladder)
    of_runs = (RunFolder(player.run).ratings for player in field if player.run)
    folder = user_path(out or next(of_runs, Path("ratings") / slug(rules.name)))
    files = _files(folder, rules, clusters, save)

    with locked(folder, "another tournament"):
        store = ResultStore(files["results"], rules.name, opening)
        pairings = store.pairings(_meetings(field, everyone=clusters), seed)
        work = [(pairing, store.missing(pairing, games)) for pairing in pairings]
        done, total = 0, sum(len(numbers) for _, numbers in work)
        if total:
            with open_pool(workers, address) as pool:
                for pairing, outcomes in play_on(pool, work):
                    _check_unchanged(pairing, rules)
                    store.add(pairing, outcomes)
                    done += len(outcomes)
                    report(done, total)

        played = [(pairing, list(store.outcomes(pairing).values())) for pairing in pairings]
        results = store.results()
        ratings = _ratings(field, results, zero, store.scores() if rules.payoffs.is_shared else {})
        write_atomically(files["csv"], to_csv(ratings).encode())
        write_atomically(files["plot"], plot_elo(ratings, rules.name, zero.name))
        groups = None
        if clusters:
            groups, picture = _cluster(field, ratings, results, seed)
            write_atomically(files["map"], picture)
        if save:
            text = "".join(write_games(*games) for games in played)
            write_atomically(files["games"], text.encode())
    lost = [forfeit for games in played for forfeit in forfeits(*games)]
    return RateResult(rules.name, zero.name, ratings, total, groups, lost, files)


def _files(folder: Path, game: Game, clusters: bool, save: bool) -> dict[str, Path]:
    """Each call replaces them, so a new tournament refuses a folder that has any of these names."""
    names = {"results": "results.jsonl", "csv": "ratings.csv", "plot": "elo.png"}
    names |= {"map": "clusters.png", "games": f"games{game.record_suffix}"}
    taken = [name for name in names.values() if (folder / name).exists()]
    if taken and names["results"] not in taken:
        raise UserError(f"a tournament may overwrite {folder / taken[0]}: choose another --out")
    wanted = {"map": clusters, "games": save}
    return {kind: folder / name for kind, name in names.items() if wanted.get(kind, True)}


def _field(
    game: Game, names: list[AnyPlayer], anchor: str | None, ladder: bool | None
) -> tuple[list[PlayerSpec], PlayerSpec]:
    """The players to rate, and the one whose rating is zero.

    Runs may share a checkpoint, as those of one seed do their first. Each keeps it for its curve.
    """
    entrants = [player.identified(game) for name in names for player in parse_entrants(name, game)]
    if ladder or (ladder is None and all(player.model for player in entrants)):
        entrants += [parse_player(name, game).identified(game) for name in game.ladder]
    zero = parse_player(anchor or game.ladder[0], game).identified(game)
    if anchor and zero.identity not in {player.identity for player in entrants}:
        entrants.append(zero)
    distinct: dict[tuple[str, str], PlayerSpec] = {}
    for player in entrants:
        distinct.setdefault((player.identity, player.name if player.run else ""), player)
    field = list(distinct.values())
    if not 2 <= (count := len({player.identity for player in field})) <= MAX_PLAYERS:
        raise UserError(f"rating takes 2 to {MAX_PLAYERS} different players, not {count}")
    return field, min(field, key=lambda p: (p.identity != zero.identity, p.model is not None))


def _meetings(field: list[PlayerSpec], everyone: bool) -> list[tuple[PlayerSpec, PlayerSpec]]:
    """All play all, except distant checkpoints of one run: their games would say little."""
    meetings: dict[frozenset[str], tuple[PlayerSpec, PlayerSpec]] = {}
    for (i, a), (j, b) in itertools.combinations(enumerate(field), 2):
        near = everyone or a.run is None or _series(a) != _series(b) or j - i <= _NEIGHBOURS
        if near and a.identity != b.identity:
            meetings.setdefault(frozenset((a.identity, b.identity)), (a, b))
    return list(meetings.values())


def _check_unchanged(pairing: Pairing, game: Game) -> None:
    for player in pairing.players:
        if player.cls.may_change and player.identified(game).identity != player.identity:
            raise UserError(
                f"the model behind {player.name} has changed during the tournament: "
                "name one that stays, such as a checkpoint RUN@STEP"
            )


def _series(player: PlayerSpec) -> str:
    """The name of a checkpoint's curve: its run and options."""
    options = ",".join(f"{k}={v}" for k, v in player.options.model_dump(exclude_none=True).items())
    return f"{player.run}:{options}".rstrip(":") if player.run else ""


def _ratings(
    field: list[PlayerSpec], results: Results, zero: PlayerSpec, alone: Scores
) -> list[Rating]:
    elos = fit_elo(results, zero.identity)
    points: dict[str, float] = defaultdict(float)
    games: dict[str, int] = defaultdict(int)
    for identity, _, won, played in totals(results):
        points[identity] += won
        games[identity] += played
    ratings = []
    for player in field:
        key, history = player.identity, player.model.provenance if player.model else {}
        elo, low, high = elos[key]
        trained = history.get("steps"), history.get("seconds")
        score = points[key] / games[key]
        own = list(alone[key].values()) if alone else []
        rated = player.name, elo, (low, high), len(own) or games[key], score, _series(player)
        ratings.append(Rating(*rated, *trained, *(mean_of(own) if own else (None, None))))
    return sorted(ratings, key=lambda rating: -rating.strength[0])


def _cluster(
    field: list[PlayerSpec], ratings: list[Rating], results: Results, seed: int
) -> tuple[list[list[str]], bytes]:
    """Groups players whose win rates against the field fall on the same neuron of a map."""
    identities = {player.name: player.identity for player in field}
    order = [identities[rating.player] for rating in ratings]
    rates = {(player, other): won / played for player, other, won, played in totals(results)}
    samples = np.array([[rates.get((player, other), 0.5) for other in order] for player in order])
    rows = max(1, round(np.sqrt(len(order) / 3)))
    shape = rows, max(2, round(len(order) / 2 / rows))
    som = SelfOrganisingMap.fit(samples, shape, np.random.default_rng(seed), reach=0)
    groups: dict[int, list[str]] = {}
    for neuron, rating in zip(som.winners(samples).tolist(), ratings, strict=True):
        groups.setdefault(neuron, []).append(rating.player)
    return list(groups.values()), plot_clusters(som, groups)
