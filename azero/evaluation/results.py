"""Results kept on disk, a game to a line, so that no game is played twice."""

import zlib
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from azero.base.errors import UserError
from azero.base.files import append_json, check_version, read_json_log
from azero.evaluation.arena import Outcome, Pairing, pairs_of
from azero.evaluation.ratings import Results
from azero.players.names import PlayerSpec
from azero.plugins.rule_changes import check_same_rules
from azero.rules.records import GameRecord

RESULTS_FORMAT = 1


class ResultStore:
    """The results of one game and opening length. The file may hold others, which are ignored."""

    def __init__(self, path: Path, game: str, opening_moves: int) -> None:
        self._path, self._game, self._opening_moves = path, game, opening_moves
        # By the players' identities and the seed, and then by the game's number.
        self._outcomes: dict[tuple[str, str, int], dict[int, Outcome]] = defaultdict(dict)
        for line, row in read_json_log(path):
            try:
                check_version(path, row["format"], RESULTS_FORMAT)
                if (row["game"], row["opening_moves"]) == (game, opening_moves):
                    record = GameRecord.of_moves(game, row["actions"], row["value"], row["ending"])
                    outcome = Outcome(int(row["number"]), float(row["score"]), record)
                    first, second = row["players"]
                    self._outcomes[first, second, row["seed"]][outcome.number] = outcome
            except (KeyError, TypeError, ValueError):
                raise UserError(f"{path}, line {line} is not a result: delete it") from None
        records = (o.record for outcomes in self._outcomes.values() for o in outcomes.values())
        check_same_rules(game, records, path)

    def pairing(self, one: PlayerSpec, other: PlayerSpec, seed: int) -> Pairing:
        """The same in either order. Each has its own openings, so that they are independent."""
        first, second = sorted((one, other), key=lambda player: player.identity)
        salt = zlib.crc32(f"{first.identity} {second.identity}".encode())
        return Pairing(self._game, (first, second), seed << 32 | salt, self._opening_moves)

    def outcomes(self, pairing: Pairing) -> dict[int, Outcome]:
        first, second = pairing.players
        return self._outcomes[first.identity, second.identity, pairing.seed]

    def missing(self, pairing: Pairing, games: int) -> list[int]:
        return [number for number in range(games) if number not in self.outcomes(pairing)]

    def add(self, pairing: Pairing, outcomes: Sequence[Outcome]) -> None:
        head = {
            "format": RESULTS_FORMAT,
            "game": self._game,
            "opening_moves": self._opening_moves,
            "players": [player.identity for player in pairing.players],
            "names": [player.name for player in pairing.players],
            "seed": pairing.seed,
        }
        rows = [
            {
                **head,
                "number": number,
                "score": score,
                "value": record.returns[0] if record.returns else None,
                "ending": record.ending,
                "actions": record.actions.tolist(),
            }
            for number, score, record, _ in outcomes
        ]
        append_json(self._path, *rows)
        self.outcomes(pairing).update((outcome.number, outcome) for outcome in outcomes)

    def forget(self, identities: Container[str]) -> None:
        """Drops these players' games from memory. The file keeps them."""
        for key in [k for k in self._outcomes if k[0] in identities or k[1] in identities]:
            del self._outcomes[key]

    def results(self) -> Results:
        """Over all seeds."""
        parts = defaultdict(list)
        for (first, second, _), outcomes in self._outcomes.items():
            if outcomes:
                parts[first, second].append(outcomes.values())
        return {players: pairs_of(*matches) for players, matches in parts.items()}


def totals(results: Results) -> Iterator[tuple[str, str, float, int]]:
    """Each pairing from both sides: the player, its opponent, its points, and the games."""
    for (first, second), pairs in results.items():
        points, games = pairs[:, :2].sum(0).tolist()
        yield first, second, points, int(games)
        yield second, first, games - points, int(games)
