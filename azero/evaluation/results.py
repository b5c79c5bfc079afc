"""Results kept on disk, a game to a line, so that no game is played twice."""

import itertools
import zlib
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from azero.base.errors import UserError
from azero.base.files import append_json, check_version, read_json_log
from azero.evaluation.arena import Outcome, Pairing, pairs_of
from azero.evaluation.ratings import Results
from azero.players.names import PlayerSpec
from azero.plugins.registry import load_game
from azero.plugins.rule_changes import check_same_rules
from azero.rules.payoffs import zero_sum
from azero.rules.records import GameRecord

RESULTS_FORMAT = 2
_DUELS_FORMAT = 1  # which every release can read

Scores = dict[str, dict[tuple[int, int], float]]  # by identity, and then by seed and number


class ResultStore:
    """The results of one game and opening length. The file may hold others, which are ignored.

    Where nobody has an opponent, each player plays by itself, and all get the same dice.
    """

    def __init__(self, path: Path, game: str, opening_moves: int) -> None:
        self._path, self._game, self._opening_moves = path, game, opening_moves
        self._rules = rules = load_game(game)
        # By the players' identities and the seed, and then by the game's number.
        self._outcomes: dict[tuple[tuple[str, ...], int], dict[int, Outcome]] = defaultdict(dict)
        for line, row in read_json_log(path):
            try:
                check_version(path, row["format"], RESULTS_FORMAT)
                if (row["game"], row["opening_moves"]) == (game, opening_moves):
                    returns = zero_sum(row["value"]) if rules.payoffs.is_duel else row["returns"]
                    returns = returns and tuple(returns)
                    record = GameRecord.of_game(rules, row["actions"], returns, row["ending"])
                    outcome = Outcome(int(row["number"]), float(row["score"]), record)
                    players = tuple(row["players"])
                    if len(players) != (1 if rules.payoffs.is_shared else 2):
                        raise ValueError
                    self._outcomes[players, row["seed"]][outcome.number] = outcome
            except (KeyError, TypeError, ValueError):
                raise UserError(f"{path}, line {line} is not a result: delete it") from None
        records = (o.record for outcomes in self._outcomes.values() for o in outcomes.values())
        check_same_rules(game, records, path)

    def pairing(self, one: PlayerSpec, other: PlayerSpec, seed: int) -> Pairing:
        """The same in either order. Each has its own openings, so that they are independent."""
        first, second = sorted((one, other), key=lambda player: player.identity)
        salt = zlib.crc32(f"{first.identity} {second.identity}".encode())
        return Pairing(self._game, (first, second), seed << 32 | salt, self._opening_moves)

    def alone(self, player: PlayerSpec, seed: int) -> Pairing:
        return Pairing(self._game, (player,), seed, self._opening_moves)

    def pairings(
        self, meetings: Iterable[tuple[PlayerSpec, PlayerSpec]], seed: int
    ) -> list[Pairing]:
        """What must be played to compare those players, without repeats."""
        if self._rules.payoffs.is_shared:
            found = [self.alone(player, seed) for meeting in meetings for player in meeting]
        else:
            found = [self.pairing(one, other, seed) for one, other in meetings]
        return list({pairing.identities: pairing for pairing in found}.values())

    def outcomes(self, pairing: Pairing) -> dict[int, Outcome]:
        return self._outcomes[pairing.identities, pairing.seed]

    def missing(self, pairing: Pairing, games: int) -> list[int]:
        return [number for number in range(games) if number not in self.outcomes(pairing)]

    def add(self, pairing: Pairing, outcomes: Sequence[Outcome]) -> None:
        duel = self._rules.payoffs.is_duel
        key = "value" if duel else "returns"
        head = {
            "format": _DUELS_FORMAT if duel else RESULTS_FORMAT,
            "game": self._game,
            "opening_moves": self._opening_moves,
            "players": pairing.identities,
            "names": [player.name for player in pairing.players],
            "seed": pairing.seed,
        }
        rows = [
            {
                **head,
                "number": number,
                "score": score,
                key: record.returns[0] if duel and record.returns else record.returns,
                "ending": record.ending,
                "actions": record.actions.tolist(),
            }
            for number, score, record, *_ in outcomes
        ]
        append_json(self._path, *rows)
        self.outcomes(pairing).update((outcome.number, outcome) for outcome in outcomes)

    def forget(self, identities: Container[str]) -> None:
        """Drops these players' games from memory. The file keeps them."""
        for key in [k for k in self._outcomes if any(name in identities for name in k[0])]:
            del self._outcomes[key]

    def results(self) -> Results:
        """Over all seeds."""
        if self._rules.payoffs.is_shared:
            return compared(self.scores())
        parts = defaultdict(list)
        for ((first, second), _), outcomes in self._outcomes.items():
            if outcomes:
                parts[first, second].append(outcomes.values())
        return {players: pairs_of(*matches) for players, matches in parts.items()}

    def scores(self) -> Scores:
        """Of the players that played alone."""
        scores: Scores = defaultdict(dict)
        for ((player,), seed), outcomes in self._outcomes.items():
            scores[player] |= {(seed, number): o.score for number, o in outcomes.items()}
        return scores


def compared(scores: Scores) -> Results:
    """With the same dice, the higher score wins. Comparisons share a game's weight."""
    results, weight = {}, 1 / max(1, len(scores) - 1)
    for first, second in itertools.combinations(sorted(scores), 2):
        deals = sorted(scores[first].keys() & scores[second].keys())
        leads = np.sign([scores[first][deal] - scores[second][deal] for deal in deals])
        if deals:
            results[first, second] = np.array([((1 + lead) / 2, 1, weight) for lead in leads])
    return results


def totals(results: Results) -> Iterator[tuple[str, str, float, int]]:
    """Each pairing from both sides: the player, its opponent, its points, and the games."""
    for (first, second), pairs in results.items():
        points, games = pairs[:, :2].sum(0).tolist()
        yield first, second, points, int(games)
        yield second, first, games - points, int(games)
