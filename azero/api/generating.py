"""`azero data generate`."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from azero.api.checks import check_games
from azero.api.data import DataInfo, Report, describe
from azero.base.arguments import check_range, check_workers, pair_of
from azero.base.errors import UserError, unknown
from azero.base.files import several, user_path
from azero.cluster import open_pool
from azero.cluster.pool import Pool
from azero.data.pace import Pace
from azero.data.store import Dataset, Manifest, Value
from azero.data.teaching import Lesson, teach_in_turn
from azero.data.writer import writing
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.rules.records import FORFEIT, GameRecord
from azero.training.config import other_boards

log = logging.getLogger(__name__)
_MOST_PER_JOB = 64  # games of each board
_FAILURES = 3  # games in a row that an engine may spoil


def generate_data(
    game: str,
    teacher: str | Path,
    out: str | Path,
    *,
    games: int = 1000,
    player: str | Path | None = None,
    random_share: float = 0.1,
    target: str = "all",
    stage: tuple[float, float] | str | None = None,
    value: str = "outcome",
    boards: Sequence[str] | str = (),
    opening: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    address: str | None = None,
    report: Report = lambda done, total: None,
) -> DataInfo:
    """Plays games, and stores them with the teacher's moves as targets. Ctrl-C keeps those so far.

    The same call finishes a data set that was cut short.

    `player` makes the moves, if the teacher should not, and `random_share` of them are random
    instead. `target` is the teacher's `one` move, or `all` that it finds good. With `stage`, a mean
    and a deviation as shares of a game, only one position of each game is labelled. `value` is the
    `outcome`, the `margin`, or that of the teacher's `search`. Games take turns among `game` and
    any further `boards`.
    """
    rules, out = load_game(game), user_path(out)
    opening = check_games(rules, games, seed, opening)
    check_workers(workers, address)
    check_range("random-share", random_share, 0, 1, whole=False)
    stage = pair_of("stage", stage, "a mean and a deviation, such as 0.5,0.2")
    for share in stage or ():
        check_range("stage", share, 0, 1, whole=False)
    if target not in ("one", "all"):
        raise unknown("--target", target, ("one", "all"))
    if value not in get_args(Value):
        raise unknown("--value", value, get_args(Value))
    if value == "margin" and type(rules).margin is Game.margin:
        raise UserError(f"{rules.family} has no margin: use --value outcome")
    lessons = []
    for game_name in (rules.name, *other_boards(several(boards), rules, "--board")):
        mover = None if player is None else parse_player(str(player), load_game(game_name))
        tutor = parse_player(str(teacher), load_game(game_name))
        lessons.append(
            Lesson(game_name, tutor, mover, seed, opening, random_share, target == "all", stage)
        )
    source: dict[str, Any] = {"teacher": tutor.identity, "player": mover and mover.identity}
    source |= {"random_share": random_share, "target": target, "stage": stage}
    source |= {"opening": opening, "seed": seed}
    if len(lessons) > 1:
        source["boards"] = [lesson.game for lesson in lessons]
    manifest = Manifest.parse({"game": rules.name, "value": value, "source": source})

    done, interrupted, endings = 0, False, list[str]()
    try:
        with writing(out, manifest) as writer, open_pool(workers, address) as pool:
            done = writer.manifest.games().total()
            for records in _taught(pool, lessons, range(done, games)):
                _check(records, endings, value, str(teacher))
                writer.add(records)
                report(done := done + len(records), games)
            writer.finish()
    except KeyboardInterrupt:
        if not done:
            raise
        interrupted = True
    for ending, count in Counter(e for e in endings if e.startswith(FORFEIT)).items():
        log.warning("%d games have no result, after a %s", count, ending)
    return describe(Dataset(out), interrupted)


def _taught(pool: Pool, lessons: list[Lesson], numbers: range) -> Iterator[list[GameRecord]]:
    """Those games in order, whatever the workers and their pace."""
    pace = Pace(pool.workers, lessons[0].games_per_job(_MOST_PER_JOB) * len(lessons))
    shared = pool.share(lessons)

    def jobs(left: range) -> Iterator[tuple[Any, range]]:
        while some := left[: pace.games()]:
            yield shared, some
            left = left[len(some) :]

    for records in pool.in_order(teach_in_turn, jobs(numbers)):
        pace.done += len(records)
        yield records


def _check(records: list[GameRecord], endings: list[str], value: str, teacher: str) -> None:
    """Stops early what could only give a useless data set."""
    endings += [record.ending for record in records]
    if sum(ending.startswith(FORFEIT) for ending in endings[-_FAILURES:]) == _FAILURES:
        raise UserError(f"{_FAILURES} games in a row ended in a {endings[-1]}")
    if value == "search" and any(r.positions and not r.searched for r in records):
        raise UserError(f"{teacher} gives no values: use --value outcome, or a model or mcts")
