"""Games between players, in rounds.

A round has a game for each player, with one opening and one sequence of dice, and the players
change seats within it. Each game's randomness comes from the seed and its own number, so the result
does not depend on how games are batched or spread out.
"""

import contextlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from azero.cluster.pool import Memory, Pool
from azero.players.names import PlayerSpec
from azero.plugins.failures import GameFailed, locating
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.rules.payoffs import winners
from azero.rules.player import Player
from azero.rules.records import FORFEIT, GameRecord
from azero.rules.table import End, Table, moves_of, play

_FIRST_BATCH = 32  # games


@dataclass(frozen=True)
class Pairing:
    game: str
    players: tuple[PlayerSpec, ...]  # one for each seat; or one for all, or two that share them
    seed: int
    opening_moves: int

    @property
    def identities(self) -> tuple[str, ...]:
        return tuple(player.identity for player in self.players)

    def seating(self, number: int) -> list[int]:
        """Which of the players has each of OpenSpiel's seats in that game.

        Two players at a larger table take turns to sit alone against the other.
        """
        seats, count = load_game(self.game).payoffs.players, len(self.players)
        if count in (1, seats):
            return [(seat - number) % count for seat in range(seats)]
        return [(number + (seat != number // 2 % seats)) % 2 for seat in range(seats)]

    def names(self, number: int) -> tuple[str, ...]:
        """By seat."""
        return tuple(self.players[player].name for player in self.seating(number))


class Outcome(NamedTuple):
    number: int
    score: float  # the pairing's first player's share of the first place; alone, its return
    record: GameRecord
    simulations: int = 0  # since the outcome before
    returns: tuple[float, ...] = ()  # of the pairing's players, in the game's own units


def pairs_of(*matches: Iterable[Outcome], size: int = 2) -> np.ndarray:
    """[N, 3] each round's points, games and weight, over matches of the same `size` players.

    A repeated game counts towards the score, since it is that much likelier. But it is no new
    evidence, so the weights make all the games worth as much as the distinct ones.
    """
    pairs: dict[tuple[int, int], list[float]] = defaultdict(list)
    played = []
    for match, outcomes in enumerate(matches):
        for number, score, record, *_ in outcomes:
            pairs[match, number // size].append(score)
            played.append((number % size, record.actions.tobytes()))
    weight = len(set(played)) / len(played)
    return np.array([(sum(pair), len(pair), weight) for pair in pairs.values()])


def forfeits(pairing: Pairing, outcomes: Iterable[Outcome]) -> list[dict[str, object]]:
    found: list[dict[str, object]] = []
    for number, _, record, *_ in outcomes:
        if reason := record.ending.partition(FORFEIT)[2]:
            *_, last = record.states(load_game(pairing.game))
            player = pairing.names(number)[last.current_player()]
            found.append({"game": number, "player": player, "reason": reason})
    return found


def write_games(pairing: Pairing, outcomes: Iterable[Outcome]) -> str:
    game = load_game(pairing.game)
    return "".join(game.write_record(o.record, pairing.names(o.number)) for o in outcomes)


def play_games(pairing: Pairing, numbers: Sequence[int]) -> Iterator[list[Outcome]]:
    """Yields after each batch of moves, with the games that it ended: a caller can pause there."""
    game = load_game(pairing.game)
    with contextlib.ExitStack() as stack:
        players = [stack.enter_context(spec.build(game)) for spec in pairing.players]
        batch, counted = min(player.batch for player in players), 0
        for start in range(0, len(numbers), batch):
            tables = [_Table(game, pairing, number) for number in numbers[start : start + batch]]
            for over in play(tables, list(map(moves_of, players))):
                if ended := [table.outcome() for table in over]:
                    total = sum(player.simulations for player in players)
                    ended[0] = ended[0]._replace(simulations=total - counted)
                    counted = total
                yield ended


def play_on(
    pool: Pool, work: Iterable[tuple[Pairing, Sequence[int]]], most: int = Player.batch
) -> Iterator[tuple[Pairing, list[Outcome]]]:
    """Plays the numbered games of each pairing in batches, and yields the batches in order.

    Short games end first, so only whole batches are a fair sample wherever the caller stops. If a
    plug-in fails in some games, the rest of their batch comes before `GameFailed`.
    """
    submitted = deque[Pairing]()

    def jobs() -> Iterator[tuple[Pairing, Sequence[int]]]:
        for pairing, numbers in work:
            shared = pool.share(pairing)
            for batch in _batches(pairing, numbers, most, pool.workers):
                submitted.append(pairing)
                yield shared, batch

    for outcomes, failure in pool.in_order(_job, jobs()):
        yield submitted.popleft(), outcomes
        if failure:
            raise GameFailed(failure)


def _batches(
    pairing: Pairing, numbers: Sequence[int], most: int, workers: int
) -> Iterator[Sequence[int]]:
    """The first are small, so that a match that is stopped early has something to show."""
    most = min(most, -(-len(numbers) // max(1, workers)), *(p.cls.batch for p in pairing.players))
    start, players = 0, len(pairing.players)
    while start < len(numbers):
        size = min(most, max(_FIRST_BATCH, 3 * start))
        size += -size % players  # whole rounds
        yield numbers[start : start + size]
        start += size


def _job(memory: Memory, pairing: Pairing, numbers: Sequence[int]) -> tuple[list[Outcome], str]:
    """The games that could be played, and why the first of the others could not."""
    outcomes, failure = list[Outcome](), ""
    try:
        with locating():
            for ended in play_games(pairing, numbers):
                outcomes += ended
    except GameFailed as error:
        # The unfinished games start again in halves, until those that fail are alone.
        left = sorted(set(numbers) - {outcome.number for outcome in outcomes})
        middle = len(left) // 2
        for half in (left[:middle], left[middle:]) if middle else ():
            played, found = _job(memory, pairing, half)
            outcomes, failure = outcomes + played, failure or found
        failure = failure or str(error)
    return sorted(outcomes, key=lambda outcome: outcome.number), failure


class _Table(Table):
    def __init__(self, game: Game, pairing: Pairing, number: int) -> None:
        deal = number // len(pairing.players)
        opening, dice = (np.random.default_rng([pairing.seed, use, deal]) for use in (0, 2))
        rng = np.random.default_rng([pairing.seed, 1, number])
        super().__init__(game, game.match_opening(pairing.opening_moves, opening), rng, dice)
        self._number, self._seating = number, pairing.seating(number)

    def seat_to_move(self) -> int:
        """The mover's place in the pairing."""
        return self._seating[self.state.current_player()]

    def play(self, action: int) -> None:
        super().play(action)
        if self.end and not self.end.returns and (returns := self.game.adjudicate(self.state)):
            self.end = End(returns, "judged")

    def outcome(self) -> Outcome:
        """A game without a result is a draw, or else counts with the scores so far."""
        assert self.end
        game, seating = self.game, np.array(self._seating)
        by_seat = game.best_return * np.array(self.end.returns or game.paid([self.state])[0], float)
        returns = tuple(float(by_seat[seating == p].mean()) for p in range(seating.max() + 1))
        best = winners(returns)
        score = returns[0] if len(returns) == 1 else (0 in best) / len(best)
        return Outcome(self._number, score, self.record(), returns=returns)
