"""Games to step through, from a user's file or from a run; and a game as a file."""

import dataclasses
import math
from collections.abc import Sequence

from azero.base.errors import UserError
from azero.frontends.serving.shelf import Shelf
from azero.frontends.views.endings import result_of
from azero.frontends.views.game_trees import open_trees
from azero.frontends.views.grid import picture_of
from azero.frontends.views.names import opener
from azero.frontends.web import positions
from azero.frontends.web.positions import GameSoFar, Json
from azero.rules.game import Game, State
from azero.rules.game_trees import MAX_DEPTH, GameTree
from azero.rules.payoffs import zero_sum
from azero.rules.records import GameRecord
from azero.storage.folder import RunFolder
from azero.storage.run_games import newest_games

PAGE = 20  # self-play games
_TARGETS = 4  # of a self-play move, that are named


def open_games(data: bytes, name: str, current: Game, shelf: Shelf) -> Json:
    game_trees, skipped = open_trees(data, name, shelf.game, current)
    return {
        "games": [_main_line(game_tree) | game_tree.to_dict() for game_tree in game_trees],
        "skipped": skipped,
    }


def _main_line(game_tree: GameTree) -> Json:
    """For a client that wants no tree. Comments are by the number of actions before each."""
    comments, ply = dict[int, str](), 0
    for index in game_tree.main_line():
        if (node := game_tree.nodes[index]).start and index:
            break
        ply += len(node.actions)
        if node.comment:
            comments[ply] = f"{comments.get(ply, '')}\n{node.comment}".strip()
    return {"line": GameSoFar.of(game_tree.record()).model_dump(), "comments": comments}


def self_play(run: RunFolder, name: str, newest: int | None, shelf: Shelf) -> Json:
    """The newest games up to a number, each with its last position and its searches as comments."""
    total, records = newest_games(run.games, PAGE, newest)
    games = []
    for number, record in records.items():
        game, comments = shelf.trusted_game(record.game), {}
        actions = record.actions.tolist()
        shown = actions[:MAX_DEPTH]
        line = GameSoFar(game=record.game, start=record.start, actions=shown, recorded=len(shown))
        title = f"{name}, game {number:,}, by weights {record.version}"
        if len(shown) < len(actions):
            title += f": only its first {len(shown):,} moves"
        for ply, state in enumerate(game.walk(actions, record.start, len(actions))):
            if ply < len(shown) and (comment := _searched(game, state, record, ply)):
                comments[ply] = comment
        games.append(
            {
                "line": line.model_dump(),
                **positions.result(record.returns),
                "ending": record.ending,
                "names": [""] * record.players,
                "title": title,
                "length": len(actions),
                "comments": comments,
                "number": number,
                "board": positions.board(game, state, picture_of(game, state, opener(game))),
                "ply": min(comments, default=0),
            }
        )
    return {"total": total, "games": games}


def _searched(game: Game, state: State, record: GameRecord, ply: int) -> str:
    if math.isnan(value := record.values_by_player.item(ply, max(state.current_player(), 0))):
        return ""
    score = game.payoffs.written(game.payoffs.score(value))
    targets = sorted((share, action) for action, share in record.target(ply).items())
    shares = [f"{game.format_action(state, a)} ({p:.0%})" for p, a in targets[::-1][:_TARGETS]]
    taught = f" Its policy target: {', '.join(shares)}." if shares else ""
    return f"Stored from self-play: the mover expected a score of {score}.{taught}"


def write_game(
    game: Game, line: GameSoFar, names: Sequence[str], value: float | None, ending: str
) -> Json:
    """Without a `value`, its result is that of the board, if it is over."""
    returns = zero_sum(value) if game.payoffs.is_duel else None
    if (state := line.state(game)).is_terminal() and returns is None:
        returns, ending = result_of(game, state)
    names = names or [""] * game.payoffs.players
    if len(names) != game.payoffs.players:
        raise UserError(f"bad players: {game.name} has {game.payoffs.players}")
    record = GameRecord.of_game(game, line.actions, returns, ending)
    text = game.write_record(dataclasses.replace(record, start=line.start), names)
    return {"name": game.family + game.record_suffix, "text": text}
