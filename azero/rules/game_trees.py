"""A game with its variations and comments, and whatever else its file holds."""

import dataclasses
import json
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from azero.base.errors import UserError
from azero.rules.payoffs import Returns
from azero.rules.records import GameRecord

if TYPE_CHECKING:
    from azero.rules.game import Game, State

MAX_NODES = 50_000  # in the games of one file
MAX_DEPTH = 4000

Mark = Literal["", "!", "?", "!!", "??", "!?", "?!"]


@dataclass
class Node:
    """A step from its parent's position: a new set-up, then a move. It may have neither."""

    parent: int = -1  # its index, which is lower; the first child is the main line
    start: str = ""  # a set-up position. A null move is one.
    actions: list[int] = field(default_factory=list)  # a move out of turn has a pass before it
    name: str = ""  # of the move
    player: int | None = None  # who makes it; -1 for chance
    number: str = ""  # as `Game.move_number` gives it
    mark: Mark = ""
    comment: str = ""
    fault: str = ""  # why it cannot be put on the board. It is still saved.
    notes: dict[str, list[str]] = field(default_factory=dict)  # the rest, in the format's own terms

    @classmethod
    def of_move(cls, game: "Game", state: "State", action: int, parent: int) -> "Node":
        chance = state.is_chance_node()
        name = state.action_to_string(action) if chance else game.format_action(state, action)
        return cls(parent, "", [action], name, state.current_player(), game.move_number(state))

    def to_dict(self) -> dict[str, Any]:
        """Without the fields that are empty."""
        return {key: value for key, value in vars(self).items() if value or value == 0}


@dataclass
class GameTree:
    game: str
    nodes: list[Node]  # the first is the root, which has no move
    names: tuple[str, ...] = ("", "")  # by player
    value: float | None = None  # in a duel: player 0's return, if it was decided on the board
    ending: str = "no result"
    result: str = ""  # in the file's own words
    title: str = ""  # such as its event and date
    tags: dict[str, str] = field(default_factory=dict)  # the file's, where its format has them
    returns: Returns | None = None  # in other games, in place of `value`

    def __post_init__(self) -> None:
        parents = [node.parent for node in self.nodes]
        if parents[:1] != [-1] or not all(0 <= p < n for n, p in enumerate(parents[1:], 1)):
            raise UserError("a game's first node is its root, and each other follows its parent")
        if self.value is not None and not -1 <= self.value <= 1:
            raise UserError("a game's value is from -1 to 1")
        if not all(map(math.isfinite, self.returns or ())):
            raise UserError("a game's returns are finite numbers")

    def ended(self, game: "Game", returns: Returns | None, ending: str) -> "GameTree":
        if game.payoffs.is_duel:
            return dataclasses.replace(self, value=returns[0] if returns else None, ending=ending)
        if returns and len(returns) != game.payoffs.players:
            raise UserError(f"{game.name} has returns for {game.payoffs.players} players")
        return dataclasses.replace(self, returns=returns, ending=ending)

    @classmethod
    def of_record(cls, game: "Game", record: GameRecord, **facts: Any) -> "GameTree":
        nodes, actions = [Node(start=record.start)], record.actions.tolist()
        states = game.walk(actions, record.start, len(actions))
        for parent, (action, state) in enumerate(zip(actions, states, strict=False)):
            nodes.append(Node.of_move(game, state, action, parent))
        return cls(game.name, nodes, **facts).ended(game, record.returns, record.ending)

    def children(self) -> list[list[int]]:
        """Of each node."""
        children: list[list[int]] = [[] for _ in self.nodes]
        for index, node in enumerate(self.nodes[1:], 1):
            children[node.parent].append(index)
        return children

    def main_line(self) -> list[int]:
        """From the root, as far as it can be played."""
        line, children = [0], self.children()
        while (own := children[line[-1]]) and not self.nodes[own[0]].fault:
            line.append(own[0])
        return line

    def record(self) -> GameRecord:
        """The main line, up to any new set-up."""
        actions = []
        for node in (self.nodes[index] for index in self.main_line()[1:]):
            if node.start:
                break
            actions += node.actions
        record = GameRecord.of_moves(self.game, actions, self.value, self.ending)
        return dataclasses.replace(
            record, start=self.nodes[0].start, returns=self.returns or record.returns
        )

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"nodes": [node.to_dict() for node in self.nodes]}

    def to_json(self) -> str:
        """As `GameRecord.to_json`, with a `tree` if there is more to it than its moves."""
        row = json.loads(self.record().to_json(self.names))
        if len(self.main_line()) < len(self.nodes) or any(n.comment or n.mark for n in self.nodes):
            row["tree"] = [node.to_dict() for node in self.nodes]
        return json.dumps(row | ({"title": self.title} if self.title else {}))


def check_size(parents: list[int]) -> None:
    """Refuses a tree that is over a limit, before any of its moves is played."""
    if len(parents) > MAX_NODES:
        raise UserError(f"it is over the limit of {MAX_NODES:,} moves with its variations")
    depths = [0]
    for parent in parents[1:]:
        depths.append(depths[parent] + 1)
    if max(depths) > MAX_DEPTH:
        raise UserError(f"it is over the limit of {MAX_DEPTH:,} moves")
