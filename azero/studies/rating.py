"""One scale of Elo for the checkpoints of all of a study's runs."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from azero.cluster.pool import Pool
from azero.evaluation.arena import play_on
from azero.evaluation.ratings.elo import fit_elo
from azero.evaluation.results import ResultStore
from azero.players.names import PlayerSpec, parse_player
from azero.players.network import NetworkPlayer
from azero.plugins.registry import load_game
from azero.studies.plan import Plan
from azero.studies.runs import Run, spent

_RIVALS, _FINAL_RIVALS = 2, 6  # that a checkpoint picks among the other runs' at its own stage

Stages = list[PlayerSpec]  # one run's checkpoint at the end of each equal part of the budget


def stages_of(run: Run, plan: Plan) -> Stages:
    models, points = run.checkpoints(), plan.settings.points
    options, players = NetworkPlayer.Options(sims=plan.settings.simulations), []
    for mark in (plan.budget * n / points for n in range(1, points + 1)):
        model = min(models, key=lambda model: abs(spent(model, plan.limit) - mark))
        name = f"{run.variant.folder}/{run.path.name}@{model.provenance['steps']}"
        players.append(PlayerSpec.of_model(name, model, options))
    return players


def meetings(runs: Sequence[Stages], anchor: PlayerSpec) -> Iterator[tuple[PlayerSpec, PlayerSpec]]:
    """Each checkpoint meets the one before it and a few rivals, so games grow only as runs do.

    The rivals are drawn by their identities, so most pairings survive when a study gains a variant.
    """
    for own in runs:
        yield from zip([anchor, *own], own, strict=False)
        for stage, player in enumerate(own):
            others = [run[stage] for run in runs if run is not own]
            others.sort(key=lambda other: zlib.crc32(f"{player.identity}{other.identity}".encode()))
            count = _FINAL_RIVALS if stage == len(own) - 1 else _RIVALS
            yield from ((player, other) for other in others[:count])


def rate(
    pool: Pool, plan: Plan, runs: Sequence[Stages], path: Path, report: Callable[[int, int], None]
) -> dict[str, float]:
    """Plays the games that `path` lacks. Returns each identity's Elo above the game's weakest."""
    game = load_game(plan.game)
    anchor = parse_player(game.ladder[0], game).identified(game)
    store = ResultStore(path, game.name, game.opening_moves)
    wanted = [(a, b) for a, b in meetings(runs, anchor) if a.identity != b.identity]
    work = [(each, store.missing(each, plan.settings.games)) for each in store.pairings(wanted, 0)]
    done, total = 0, sum(len(numbers) for _, numbers in work)
    for pairing, outcomes in play_on(pool, [each for each in work if each[1]]):
        store.add(pairing, outcomes)
        report(done := done + len(outcomes), total)
    met = {frozenset((a.identity, b.identity)) for a, b in wanted}
    results = {pair: games for pair, games in store.results().items() if frozenset(pair) in met}
    return {identity: elo.elo for identity, elo in fit_elo(results, anchor.identity).items()}
