"""Opening a user's file of games, whatever its kind, and writing it again."""

import dataclasses
import functools
import io
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import IO, NamedTuple

import pydantic

from azero.base.errors import UserError
from azero.base.files import check_version, decode_text
from azero.frontends.serving.access import MAX_START
from azero.frontends.views.endings import result_of
from azero.plugins.catalogue import game_classes, of_all_games
from azero.rules.formats import RecordReader, read_here
from azero.rules.game import Game, State
from azero.rules.game_trees import MAX_DEPTH, MAX_NODES, GameTree, Node, check_size
from azero.rules.payoffs import zero_sum
from azero.rules.records import GAMES_FORMAT, GameRecord

MAX_GAMES = 100  # that are read from one file

Reader = Callable[[IO[bytes]], Iterator[GameTree | str]]
Loader = Callable[[str], Game]  # from a game string that a file holds


class Opened(NamedTuple):
    game_trees: list[GameTree]
    skipped: list[str]  # what was left out, and why


def open_trees(
    data: bytes, name: str, load: Loader, current: Game | None = None, only: int | None = None
) -> Opened:
    """Without a known suffix, every kind is tried. `only` is the number of one game to read."""
    readers, suffix = _readers(load), PurePosixPath(name.lower()).suffix
    reasons, as_position = [], ""
    if suffix not in readers and 0 < len(text := decode_text(data).strip()) <= MAX_START:
        for game in _taking_setups(current, load):
            try:
                game.initial_state(text)
                return Opened([GameTree(game.name, [Node(start=text)])], [])
            except UserError as error:
                if game is current and "\n" not in text:
                    as_position = f"As a position: {error}."
    for kind in [suffix] if suffix in readers else readers:
        if (opened := _collect(readers[kind](io.BytesIO(data)), load, only)).game_trees:
            return opened
        reasons += [f"As {kind}: {reason}." for reason in opened.skipped[:1]]
    kinds = f"azero opens {', '.join(readers)} and set-up positions."
    raise UserError(f"no game was found. {' '.join(reasons) or as_position or kinds}")


def write_trees(game_trees: Sequence[GameTree], load: Loader) -> str:
    """One that has no result gets that of the rules, if its main line comes to an end."""
    texts = []
    for game_tree in game_trees:
        game, record = load(game_tree.game), game_tree.record()
        if not record.returns and not game_tree.result and game_tree.ending == "no result":
            actions = record.actions.tolist()
            end = game.replay(actions, record.start, len(actions))
            game_tree = game_tree.ended(game, *result_of(game, end))
        texts.append(game.write_tree(game_tree))
    return "".join(texts)


def _readers(load: Loader) -> dict[str, Reader]:
    """By suffix. A plug-in may have readers for main lines alone."""
    readers: dict[str, Reader] = of_all_games("tree_readers")
    for suffix, read in of_all_games("record_readers").items():
        readers.setdefault(suffix, functools.partial(_read_records, read, load))
    return readers | {Game.record_suffix: functools.partial(_read_lines, load)}


def _taking_setups(current: Game | None, load: Loader) -> list[Game]:
    classes = game_classes()
    others = [load(f) for f in classes if classes[f].initial_state is not Game.initial_state]
    own = [current] if current and current.family in {game.family for game in others} else []
    return list(dict.fromkeys([*own, *others]))


def _collect(found: Iterator[GameTree | str], load: Loader, only: int | None) -> Opened:
    opened, nodes = Opened([], []), 0
    for number, game_tree in itertools.islice(enumerate(found, 1), (only or 1) - 1, only):
        if not only and number > MAX_GAMES:
            opened.skipped.append(f"all games after the first {MAX_GAMES}")
            break
        try:
            if isinstance(game_tree, str):
                raise UserError(game_tree)
            load(game_tree.game)
        except UserError as error:
            opened.skipped.append(f"game {number}: {error}")
            continue
        if (nodes := nodes + len(game_tree.nodes)) > MAX_NODES:
            opened.skipped.append(f"all games from game {number} on, past {MAX_NODES:,} moves")
            break
        opened.game_trees.append(game_tree)
    return opened


def _read_records(reader: RecordReader, load: Loader, file: IO[bytes]) -> Iterator[GameTree | str]:
    for each in read_here(reader, file):
        try:
            if isinstance(each, str):
                raise UserError(each)
            yield _of_record(each.record, load, each.names, "")
        except UserError as error:
            yield str(error)


def _read_lines(load: Loader, file: IO[bytes]) -> Iterator[GameTree | str]:
    """What `Game.write_tree` writes for a game without a format of its own."""
    lines = list(filter(None, map(str.strip, decode_text(file.read()).split("\n"))))
    if not lines or not lines[0].startswith("{"):
        return
    for text in lines:
        try:
            row = json.loads(text)
            check_version("it", row["format"], GAMES_FORMAT)
            game, returns = load(str(row["game"])), tuple(map(float, row["returns"] or ())) or None
            if returns and game.payoffs.is_duel:
                returns = zero_sum(max(-1.0, min(1.0, returns[0])))
            actions = pydantic.TypeAdapter(list[int]).validate_python(row["actions"])
            record = GameRecord.of_game(game, actions, returns, str(row["ending"]))
            record = dataclasses.replace(record, start=str(row["start"])[:MAX_START])
            game_tree = _of_record(record, load, row["players"], str(row.get("title", "")))
            yield _with_tree(game_tree, game, row["tree"]) if "tree" in row else game_tree
        except UserError as error:
            yield str(error)
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            yield "it is not a game as azero saves them"


def _of_record(record: GameRecord, load: Loader, names: Sequence[str], title: str) -> GameTree:
    if len(record.actions) > MAX_DEPTH:
        raise UserError(f"it is over the limit of {MAX_DEPTH:,} moves")
    game = load(record.game)
    if len(names) != game.payoffs.players:
        raise UserError(
            f"it names {len(names)} players, and {game.name} has {game.payoffs.players}"
        )
    return GameTree.of_record(game, record, names=tuple(map(str, names)), title=title)


def _with_tree(game_tree: GameTree, game: Game, tree: object) -> GameTree:
    """Its moves are checked and named anew, since a file may have been edited."""
    nodes = pydantic.TypeAdapter(list[Node]).validate_python(tree)
    game_tree = dataclasses.replace(game_tree, nodes=nodes)
    check_size([node.parent for node in nodes])
    states: list[State] = [game.initial_state(nodes[0].start)]
    for index, node in enumerate(nodes[1:], 1):
        state, (action,) = states[node.parent], node.actions
        if state.is_terminal() or not game.allows(state, action, leniently=True):
            raise UserError(f"its tree has an illegal move, action {action}")
        named = Node.of_move(game, state, action, node.parent)
        game_tree.nodes[index] = dataclasses.replace(named, mark=node.mark, comment=node.comment)
        states.append(state.child(action))
    return game_tree
