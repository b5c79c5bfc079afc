"""`azero match`."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from azero.api.checks import check_games
from azero.base.arguments import check_new_file, check_range, check_workers, pair_of
from azero.base.errors import UserError
from azero.base.files import user_path
from azero.cluster import open_pool
from azero.evaluation.arena import Outcome, Pairing, forfeits, pairs_of, play_on, write_games
from azero.evaluation.ratings.scores import Sprt, elo_of, mean_of, score_interval
from azero.frontends.views.names import sides
from azero.players.names import AnyPlayer, parse_player
from azero.plugins.failures import GameFailed
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.rules.payoffs import winners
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
    """Intervals are at 95%. From `wins` to `elo_interval` it is from the first player's side, and a
    shared first place is a draw. Those are None in a puzzle, and so is an infinite Elo."""

    game: str
    players: tuple[str, ...]
    games: int
    wins: int | None
    draws: int | None
    losses: int | None
    score: float | None  # its share of the first places
    score_interval: tuple[float, float] | None
    elo: float | None
    elo_interval: tuple[float | None, float | None] | None
    distinct_games: int
    cut_off: int  # of the draws
    forfeits: list[dict[str, object]]
    sprt: SprtResult | None
    seconds: float
    sims_per_second: float  # of network players
    interrupted: bool
    by_side: list[SideResult]
    mean_returns: list[float]  # of each player as named, in the game's own units
    mean_return_intervals: list[tuple[float, float] | None]  # None after only one round
    ahead_when_cut_off: int | None  # games of `cut_off` that it led, if the game can tell


class MatchStopped(UserError):
    """A plug-in has failed in a game. `result` has those that were finished."""

    result: MatchResult


def match(
    game: str,
    first: AnyPlayer,
    second: AnyPlayer | None = None,
    *others: AnyPlayer,
    games: int = 100,
    seed: int = 0,
    opening: int | None = None,
    sprt: tuple[float, float] | str | None = None,
    save: str | Path | None = None,
    workers: int | None = None,
    address: str | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> MatchResult:
    """Takes a player for each seat. Each random opening of `opening` moves is played once for each
    rotation of the seats, with the same dice.

    `sprt=(elo0, elo1)` stops as soon as the test decides. `save` names a new file for the games.
    Ctrl-C returns the batches of games that are whole.
    """
    rules = load_game(game)
    opening = check_games(rules, games, seed, opening)
    check_workers(workers, address)
    bounds = pair_of("sprt", sprt, "two Elo differences, such as 0,30")
    test = _sprt(*bounds) if bounds else None
    named = [first, *([] if second is None else [second]), *others]
    _check_seats(rules, len(named), bool(test))
    players = tuple(parse_player(player, rules) for player in named)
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

    by_player = zip(*(outcome.returns for outcome in outcomes), strict=True)
    means = [mean_of(returns, len(players)) for returns in by_player]
    result = MatchResult(
        rules.name,
        tuple(player.name for player in players),
        games=len(outcomes),
        **_standing(rules, outcomes),
        distinct_games=len({outcome.record.actions.tobytes() for outcome in outcomes}),
        cut_off=sum(outcome.record.returns is None for outcome in outcomes),
        forfeits=forfeits(pairing, outcomes),
        sprt=_sprt_result(test, outcomes) if test else None,
        seconds=seconds,
        sims_per_second=sum(outcome.simulations for outcome in outcomes) / seconds,
        interrupted=interrupted or bool(failure),
        by_side=[] if rules.payoffs.is_shared else _by_side(rules, pairing, outcomes),
        mean_returns=[mean for mean, _ in means],
        mean_return_intervals=[interval for _, interval in means],
        ahead_when_cut_off=_ahead_when_cut_off(rules, pairing, outcomes),
    )
    if failure:
        failure.result = result
        raise failure
    return result


def _check_seats(game: Game, named: int, testing: bool) -> None:
    if named != (seats := game.payoffs.players):
        hint = " To compare several, use azero rate." if named > seats else ""
        wanted = "one player" if seats == 1 else f"{seats} players, one for each seat"
        raise UserError(f"a match of {game.name} takes {wanted}, not {named}.{hint}")
    if testing and (seats != 2 or game.payoffs.is_shared):
        raise UserError(f"--sprt compares two opponents, which {game.name} does not have")


def _standing(game: Game, outcomes: list[Outcome]) -> dict[str, Any]:
    names = "wins", "draws", "losses", "score", "score_interval", "elo", "elo_interval"
    if game.payoffs.is_shared:
        return dict.fromkeys(names)
    scores, seats = [outcome.score for outcome in outcomes], game.payoffs.players
    score, interval = sum(scores) / len(scores), score_interval(pairs_of(outcomes, size=seats))
    elo, *elos = (elo_of(share, seats - 1) for share in (score, *interval))
    return dict(zip(names, (*_counts(scores), score, interval, elo, tuple(elos)), strict=True))


def _by_side(game: Game, pairing: Pairing, outcomes: list[Outcome]) -> list[SideResult]:
    results = []
    for seat, (name, _) in enumerate(sides(game)):
        scores = [o.score for o in outcomes if pairing.seating(o.number)[seat] == 0]
        mean = sum(scores) / len(scores) if scores else None
        results.append(SideResult(seat, name, len(scores), *_counts(scores), mean))
    return results


def _ahead_when_cut_off(game: Game, pairing: Pairing, outcomes: list[Outcome]) -> int | None:
    if type(game).judge is Game.judge:
        return None
    leads = []
    for number, _, record, *_ in outcomes:
        if record.returns is None and (judged := game.judge(game.replay(record.actions.tolist()))):
            leads.append([pairing.seating(number)[seat] for seat in winners(judged)] == [0])
    return sum(leads) if leads else None


def _counts(scores: list[float]) -> tuple[int, int, int]:
    """Wins, draws and losses."""
    return scores.count(1), sum(0 < score < 1 for score in scores), scores.count(0)


def _needed(test: Sprt, earlier: list[Outcome], batch: list[Outcome]) -> int | None:
    """The games of the batch after which the test decides. It looks at the same ones always."""
    looks = range(_SPRT_BATCH - len(earlier) % _SPRT_BATCH, len(batch) + 1, _SPRT_BATCH)
    return next((n for n in looks if test.verdict(pairs_of(earlier + batch[:n]))), None)


def _sprt_result(test: Sprt, outcomes: list[Outcome]) -> SprtResult:
    pairs = pairs_of(outcomes)
    return SprtResult(test.elo0, test.elo1, test.llr(pairs), test.bound, test.verdict(pairs))


def _sprt(elo0: float, elo1: float) -> Sprt:
    for elo in (elo0, elo1):
        check_range("sprt", elo, -1000, 1000, whole=False)
    if elo0 >= elo1:
        raise UserError(f"bad --sprt {elo0:g},{elo1:g}: the first Elo must be below the second")
    return Sprt(elo0, elo1)
