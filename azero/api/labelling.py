"""`azero data label`."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from azero.api.data import DataInfo, Report, describe
from azero.base.arguments import check_range, check_workers
from azero.base.errors import RunError, UserError
from azero.base.files import user_path
from azero.cluster import open_pool
from azero.data.labelling import FINISH_MOVES, Labelling, label
from azero.data.pace import Pace
from azero.data.store import Dataset, Manifest, Split
from azero.data.writer import writing
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero.rules.player import Forfeit
from azero.rules.records import GameRecord

_MOST_PER_JOB = 512  # games
# A data set's source leaves out an option that has this value.
_UNNOTED = {"finish_share": 0, "finish_moves": FINISH_MOVES, "keep_moves": False, "played_share": 0}


def label_data(
    dataset: str | Path,
    teacher: str | Path,
    out: str | Path,
    *,
    games: int | None = None,
    per_game: int = 8,
    random_share: float = 0.5,
    stray_share: float = 0.0,
    finish_share: float = 0.0,
    finish_moves: int = FINISH_MOVES,
    keep_moves: bool = False,
    played_share: float = 0.0,
    split: str = "all",
    unfinished: bool = False,
    seed: int = 0,
    workers: int | None = None,
    address: str | None = None,
    report: Report = lambda done, total: None,
) -> DataInfo:
    """Has a teacher label `per_game` positions of each game. The same `out` resumes, or extends.

    `random_share` of the games are replaced by random play of the same length, `stray_share` leave
    the record for a line of their own, and the teacher plays `finish_share` on to their end, for up
    to `finish_moves` moves. Each stays in its split. `keep_moves` keeps the record's targets at the
    positions that get no label. `played_share` of a label's policy goes to the recorded move.
    Ctrl-C keeps the games so far.
    """
    data, out = Dataset(dataset), user_path(out)
    if not unfinished:
        data.check_finished()
    available = sum(shard.games for shard in data.shards(split))
    check_range("games", 1 if games is None else games, 1)
    check_range("per-game", per_game, 1, 10_000)
    shares = {"random": random_share, "stray": stray_share, "finish": finish_share}
    for name, share in shares.items():
        check_range(f"{name}-share", share, 0, 1, whole=False)
    if round(sum(shares.values()), 9) > 1:
        given = " and ".join(f"--{name}-share {share}" for name, share in shares.items() if share)
        raise UserError(f"{given} add up to more than 1")
    check_range("finish-moves", finish_moves, 1, 10_000)
    check_range("played-share", played_share, 0, 1, whole=False)
    check_range("seed", seed, 0)
    check_workers(workers, address)
    if not data.positions(split):
        raise UserError(f"{dataset} has no {split} positions: choose another --split")
    data.verify()
    # The teacher must suit every board.
    spec, *_ = [parse_player(str(teacher), load_game(game_name)) for game_name in data.boards()]
    plan = Labelling(
        spec,
        per_game,
        random_share,
        stray_share,
        finish_share,
        keep_moves,
        played_share,
        seed,
        finish_moves,
    )
    source: dict[str, Any] = vars(plan) | {"teacher": spec.identity}
    source = {k: v for k, v in source.items() if (k, v) not in _UNNOTED.items()}
    source |= {"dataset": data.digest, "split": split}
    manifest = Manifest(game=data.manifest.game, value="search", source=source)
    share = min(1, (games or available) / available)
    wanted = Counter({key: math.ceil(n * share) for key, n in data.manifest.games(split).items()})

    interrupted = False
    with writing(out, manifest, extend=True) as writer:
        had = writer.manifest.games()
        done = (had & wanted).total()
        try:
            with open_pool(workers, address) as pool:
                shared, pace = pool.share(plan), Pace(pool.workers, _MOST_PER_JOB)
                jobs, splits = itertools.tee(_jobs(data, had, wanted, pace.games))
                results = pool.in_order(label, ((shared, some) for _, some in jobs))
                for records, (own_split, _) in zip(results, splits, strict=False):
                    if any(record.positions and not record.searched for record in records):
                        raise UserError(
                            f"{teacher} gives no values: use katago, a UCI engine, a model or mcts"
                        )
                    writer.add(records, own_split)
                    pace.done += len(records)
                    report(done := done + len(records), wanted.total())
            writer.finish()
        except Forfeit as reason:
            raise RunError(
                f"{reason}, twice in a row. The same command goes on from here"
            ) from None
        except KeyboardInterrupt:
            if not done:
                raise
            interrupted = True
    return describe(Dataset(out), interrupted)


def _jobs(
    data: Dataset, had: Counter, wanted: Counter, size: Callable[[], int]
) -> Iterator[tuple[Split, list[GameRecord]]]:
    """Of each split and board, the games from number `had` to number `wanted`."""
    passed = Counter[tuple[str, str]]()
    for shard in data.shards():
        key = shard.split, shard.game
        first, last = max(0, had[key] - passed[key]), min(shard.games, wanted[key] - passed[key])
        passed[key] += shard.games
        records = data.read(shard)[first:last] if first < last else []
        while records:
            count = size()
            yield shard.split, records[:count]
            records = records[count:]
