"""Games to step through, from a user's file or from a run; and a game as a file."""

import dataclasses
import io
import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from azero.base.errors import UserError
from azero.base.files import check_version, decode_text
from azero.frontends.serving.access import MAX_START
from azero.frontends.serving.shelf import Shelf
from azero.frontends.views.names import opener
from azero.frontends.web import positions
from azero.frontends.web.positions import Json, Line
from azero.plugins.catalogue import game_classes, of_all_games
from azero.rules.game import Game, State, side
from azero.rules.records import GAMES_FORMAT, GameRecord, Imported
from azero.storage.folder import RunFolder
from azero.storage.shards import newest_games

MAX_GAMES = 100  # that are read from one file
PAGE = 20  # self-play games
_TARGETS = 4  # of a self-play move, that are named


def open_games(data: bytes, name: str, current: Game, shelf: Shelf) -> Json:
    """A file's games. Without a known suffix, every kind is tried, the current game's first."""
    readers = of_all_games("record_readers")
    readers[Game.record_suffix] = lambda file: _read_lines(file.read(), shelf)
    suffix, reasons = PurePosixPath(name.lower()).suffix, []
    if suffix not in readers and len(text := decode_text(data).strip()) <= MAX_START:
        for game in _taking_setups(current, shelf) if text else ():
            try:
                game.initial_state(text)
                record = GameRecord.of_moves(game.name, [], None, "no result")
                return {"games": [_entry(dataclasses.replace(record, start=text))], "skipped": []}
            except UserError as error:
                reasons += [f"As a position: {error}."] * (game is current and "\n" not in text)
    for kind in (
        [suffix] if suffix in readers else dict.fromkeys([*current.record_readers, *readers])
    ):
        opened = _collect(readers[kind](io.BytesIO(data)), shelf)
        if opened["games"]:
            return opened
        if opened["skipped"] and kind in (suffix, *current.record_readers):
            reasons.append(f"As {kind}: {opened['skipped'][0]}.")
    kinds = f"The page opens {', '.join(readers)} and set-up positions."
    raise UserError(f"no game was found. {' '.join(reasons) or kinds}")


def _taking_setups(current: Game, shelf: Shelf) -> list[Game]:
    classes = game_classes()
    others = [shelf.game(f) for f in classes if classes[f].initial_state is not Game.initial_state]
    own = [current] * (current.family in {game.family for game in others})
    return list(dict.fromkeys([*own, *others]))


def _collect(found: Iterator[Imported | str], shelf: Shelf) -> Json:
    games, skipped = [], []
    for number, each in enumerate(itertools.islice(found, MAX_GAMES), 1):
        try:
            if isinstance(each, str):
                raise UserError(each)
            record = _replayable(each.record, shelf)
            games.append(_entry(record, each.names, each.title, each.comments))
            if (kept := len(record.actions)) < len(each.record.actions):
                raise UserError(f"all after move {kept}, where the rules here allow no more")
        except UserError as error:
            skipped.append(f"game {number}: {error}")
    if next(found, None):
        skipped.append(f"all games after the first {MAX_GAMES}")
    return {"games": games, "skipped": skipped}


def _replayable(record: GameRecord, shelf: Shelf) -> GameRecord:
    """Up to its first move that OpenSpiel forbids."""
    game, states = shelf.game(record.game), 0
    try:
        for _ in Line.of(record).states(game):
            states += 1
    except UserError:
        if not states:
            raise
        return dataclasses.replace(record, actions=record.actions[:states])
    return record


def _read_lines(data: bytes, shelf: Shelf) -> Iterator[Imported | str]:
    """What `Game.write_record` writes for a game without a format of its own."""
    for text in filter(str.strip, decode_text(data).split("\n")):
        try:
            row = json.loads(text)
            check_version("it", row["format"], GAMES_FORMAT)
            line = Line.parse({key: row[key] for key in ("game", "start", "actions")}, "key")
            value = row["returns"] and max(-1.0, min(1.0, float(row["returns"][0])))
            record = GameRecord.of_moves(
                shelf.game(line.game).name, line.actions, value, str(row["ending"])
            )
            first, second = map(str, row["players"])
            record = dataclasses.replace(record, start=line.start)
            yield Imported(record, len(line.actions), (first, second))
        except UserError as error:
            yield str(error)
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            yield "it is not a game as azero saves them"


def _entry(
    record: GameRecord,
    names: Sequence[str] = ("", ""),
    title: str = "",
    comments: Mapping[int, str] | None = None,
) -> Json:
    return {
        "line": Line.of(record).model_dump(),
        "value": record.returns[0] if record.returns else None,
        "ending": record.ending,
        "names": names,
        "title": title,
        "comments": comments or {},
    }


def self_play(run: RunFolder, name: str, newest: int | None, shelf: Shelf) -> Json:
    """The newest games up to a number, each with its last position and its searches as comments."""
    total, records = newest_games(run.games, PAGE, newest)
    games = []
    for number, record in records.items():
        game, comments = shelf.trusted_game(record.game), {}
        for ply, state in enumerate(Line.of(record).states(game)):
            if ply < len(record.actions) and (comment := _searched(game, state, record, ply)):
                comments[ply] = comment
        title = f"{name}, game {number:,}, by weights {record.version}"
        picture = game.picture(state, opener(game))
        entry = _entry(record, title=title, comments=comments)
        board = positions.board(game, state, picture)
        games.append(entry | {"number": number, "board": board, "ply": min(comments, default=0)})
    return {"total": total, "games": games}


def _searched(game: Game, state: State, record: GameRecord, ply: int) -> str:
    if math.isnan(value := float(record.values[ply])):
        return ""
    score = (1 + side(state.current_player()) * value) / 2
    targets = sorted((share, action) for action, share in record.target(ply).items())
    shares = [f"{game.format_action(state, a)} ({p:.0%})" for p, a in targets[::-1][:_TARGETS]]
    taught = f" Its policy target: {', '.join(shares)}." if shares else ""
    return f"Stored from self-play: the mover expected a score of {score:.0%}.{taught}"


def write_game(
    game: Game, line: Line, names: tuple[str, str], value: float | None, ending: str
) -> Json:
    """Without a `value`, its result is that of the rules, if it is over."""
    if (state := line.state(game)).is_terminal() and value is None:
        value, ending = game.value(state), "finished"
    record = GameRecord.of_moves(game.name, line.actions, value, ending)
    text = game.write_record(dataclasses.replace(record, start=line.start), names)
    return {"name": game.family + game.record_suffix, "text": text}
