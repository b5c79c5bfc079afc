"""`azero match`."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from azero.api.checks import check_games
from azero.base.arguments import check_new_file, check_range, check_workers, pair_of
from azero.base.errors import UserError
from azero.base.files import user_path
from azero.cluster import open_pool
from azero.evaluation.arena import Outcome, Pairing, forfeits, pairs_of, play_on, write_games
from azero.evaluation.ratings.scores import Sprt, elo_of, score_interval
from azero.frontends.views.names import sides
from azero.players.names import AnyPlayer, parse_player
from azero.plugins.failures import GameFailed
from azero.plugins.registry import load_game
from azero.rules.player import Player

log = logging.getLogger(__name__)

_SPRT_BATCH = 32  # games between looks at the test


@dataclass(frozen=True)
class SprtResult:
    elo0: float
    elo1: float
    llr: float
    bound: float
    verdict: str | None  # "H1" for elo1, "H0" for elo0, None if the games ran out first


@dataclass(frozen=True)
class SideResult:
    """The first player's games on one side of the board."""

    player: int  # OpenSpiel's number for the side
    side: str
    games: int
    wins: int
    draws: int
    losses: int
    score: float | None  # None without games


@dataclass(frozen=True)
class MatchResult:
    """From the first player's side. Intervals are at 95%, and an infinite Elo is None."""

    game: str
    players: tuple[str, str]
    games: int
    wins: int
    draws: int
    losses: int
    score: float
    score_interval: tuple[float, float]
    elo: float | None
    elo_interval: tuple[float | None, float | None]
    distinct_games: int
    cut_off: int  # of the draws
    forfeits: list[dict[str, object]]
    sprt: SprtResult | None
    seconds: float
    sims_per_second: float  # of network players
    interrupted: bool
    by_side: list[SideResult]


class MatchStopped(UserError):
    """A plug-in has failed in a game. `result` has those that were finished."""

    result: MatchResult


def match(
    game: str,
    first: AnyPlayer,
    second: AnyPlayer,
    *,
    games: int = 100,
    seed: int = 0,
    opening: int | None = None,
    sprt: tuple[float, float] | str | None = None,
    save: str | Path | None = None,
    workers: int | None = None,
    address: str | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> MatchResult:
    """Plays random openings of `opening` moves, each twice with the sides swapped.

    `sprt=(elo0, elo1)` stops as soon as the test decides. `save` names a new file for the games.
    Ctrl-C returns the batches of games that are whole.
    """
    rules = load_game(game)
    opening = check_games(rules, games, seed, opening)
    check_workers(workers, address)
    bounds = pair_of("sprt", sprt, "two Elo differences, such as 0,30")
    test = _sprt(*bounds) if bounds else None
    players = parse_player(first, rules), parse_player(second, rules)
    pairing = Pairing(rules.name, players, seed, opening)
    if save is not None:
        check_new_file("save", save := user_path(save))
        if save.suffix.lower() != (suffix := rules.record_suffix):
            log.warning("%s will hold the %s format, whatever its name says", save, suffix)

    outcomes: list[Outcome] = []
    interrupted, failure = False, None
    most = _SPRT_BATCH if test else Player.batch
    with open_pool(workers, address) as pool:
        started = time.monotonic()
        try:
            for _, batch in play_on(pool, [(pairing, range(games))], most):
                needed = _needed(test, outcomes, batch) if test else None
                batch = batch[:needed]
                outcomes += batch
                if save is not None and batch:
                    with save.open("a", encoding="utf-8") as file:
                        file.write(write_games(pairing, batch))
                report(len(outcomes), games)
                if needed:
                    break
        except KeyboardInterrupt:
            if not outcomes:
                raise
            interrupted = True
        except GameFailed as error:
            if not outcomes:
                raise
            failure = MatchStopped(error)
        seconds = time.monotonic() - started

    pairs, scores = pairs_of(outcomes), [outcome.score for outcome in outcomes]
    score, (low, high) = sum(scores) / len(scores), score_interval(pairs)
    result = MatchResult(
        rules.name,
        (players[0].name, players[1].name),
        games=len(scores),
        wins=scores.count(1),
        draws=scores.count(0.5),
        losses=scores.count(0),
        score=score,
        score_interval=(low, high),
        elo=elo_of(score),
        elo_interval=(elo_of(low), elo_of(high)),
        distinct_games=len({outcome.record.actions.tobytes() for outcome in outcomes}),
        cut_off=sum(outcome.record.returns is None for outcome in outcomes),
        forfeits=forfeits(pairing, outcomes),
        sprt=SprtResult(test.elo0, test.elo1, test.llr(pairs), test.bound, test.verdict(pairs))
        if test
        else None,
        seconds=seconds,
        sims_per_second=sum(outcome.simulations for outcome in outcomes) / seconds,
        interrupted=interrupted or bool(failure),
        by_side=[_on_side(n, name, outcomes) for n, (name, _) in enumerate(sides(rules))],
    )
    if failure:
        failure.result = result
        raise failure
    return result


def _on_side(player: int, name: str, outcomes: list[Outcome]) -> SideResult:
    scores = [outcome.score for outcome in outcomes if outcome.number % 2 == player]
    mean = sum(scores) / len(scores) if scores else None
    wins, draws, losses = map(scores.count, (1, 0.5, 0))
    return SideResult(player, name, len(scores), wins, draws, losses, mean)


def _needed(test: Sprt, earlier: list[Outcome], batch: list[Outcome]) -> int | None:
    """The games of the batch after which the test decides. It looks at the same ones always."""
    looks = range(_SPRT_BATCH - len(earlier) % _SPRT_BATCH, len(batch) + 1, _SPRT_BATCH)
    return next((n for n in looks if test.verdict(pairs_of(earlier + batch[:n]))), None)


def _sprt(elo0: float, elo1: float) -> Sprt:
    for elo in (elo0, elo1):
        check_range("sprt", elo, -1000, 1000, whole=False)
    if elo0 >= elo1:
        raise UserError(f"bad --sprt {elo0:g},{elo1:g}: the first Elo must be below the second")
    return Sprt(elo0, elo1)
