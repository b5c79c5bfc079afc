"""Four in a row in a 4x4x4 cube: a new game, with a graph network, in one file.

    azero games check space_four --plugin examples/space_four.py
    azero train space_four --plugin examples/space_four.py

Players take turns to claim any empty cell. Cell `16 * level + 4 * row + column` is written as
level, column and row: `2b3`.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import pyspiel

import azero

CUBE = np.arange(64).reshape(4, 4, 4)

# Along each axis, a line stays where it is, rises or falls. Each comes up twice, once in reverse.
PATHS = [[n] * 4 for n in range(4)] + [[0, 1, 2, 3], [3, 2, 1, 0]]
RUNS = {tuple(sorted(CUBE[path].tolist())) for path in itertools.product(PATHS, repeat=3)}
LINES = np.array(sorted(run for run in RUNS if run[0] != run[1]))  # [76, 4] cells

MASKS = [sum(1 << cell for cell in line) for line in LINES.tolist()]
MASKS_THROUGH = [[mask for mask in MASKS if mask >> cell & 1] for cell in range(64)]


# The rules, in OpenSpiel's own interface.

GAME_TYPE = pyspiel.GameType(
    short_name="space_four",
    long_name="Space Four",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.DETERMINISTIC,
    information=pyspiel.GameType.Information.PERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=2,
    min_num_players=2,
    provides_information_state_string=False,
    provides_information_state_tensor=False,
    provides_observation_string=False,
    provides_observation_tensor=False,  # the encoder below reads the state itself
)
GAME_INFO = pyspiel.GameInfo(
    num_distinct_actions=64,
    max_chance_outcomes=0,
    num_players=2,
    min_utility=-1.0,
    max_utility=1.0,
    utility_sum=0.0,
    max_game_length=64,
)


class Rules(pyspiel.Game):
    def __init__(self, params: dict | None = None) -> None:
        super().__init__(GAME_TYPE, GAME_INFO, params or {})

    def new_initial_state(self) -> "State":
        return State(self)


class State(pyspiel.State):
    """OpenSpiel deep-copies the attributes for each new state, so they are plain integers."""

    def __init__(self, game: Rules) -> None:
        super().__init__(game)
        self.mine = self.theirs = 0  # a bit for each cell of the mover, and of the opponent
        self.mover = 0
        self.lost = False  # by the mover

    def current_player(self) -> int:
        return pyspiel.PlayerId.TERMINAL if self.is_terminal() else self.mover

    def is_terminal(self) -> bool:
        return self.lost or self.mine | self.theirs == 2**64 - 1

    def returns(self) -> list[float]:
        return [0.0, 0.0] if not self.lost else [1.0, -1.0] if self.mover else [-1.0, 1.0]

    def _legal_actions(self, player: int) -> list[int]:
        taken = self.mine | self.theirs
        return [cell for cell in range(64) if not taken >> cell & 1]

    def _apply_action(self, action: int) -> None:
        cells = self.mine | 1 << action
        self.lost = any(cells & mask == mask for mask in MASKS_THROUGH[action])
        self.mine, self.theirs, self.mover = self.theirs, cells, 1 - self.mover

    def _action_to_string(self, player: int, action: int) -> str:
        return f"{action // 16 + 1}{'abcd'[action % 4]}{action // 4 % 4 + 1}"

    def __str__(self) -> str:
        x, o = (self.theirs, self.mine) if self.mover else (self.mine, self.theirs)
        marks = np.array([".XO"[(x >> cell & 1) + 2 * (o >> cell & 1)] for cell in range(64)])
        rows = ["   ".join(map(" ".join, marks[CUBE[:, row]])) for row in range(4)]
        header = "   ".join(f"level {level}" for level in "1234")
        labelled = (f"{number} {row}" for number, row in enumerate(rows, 1))
        return "\n".join([f"  {header}", *labelled, "  " + "   ".join(["a b c d"] * 4)])


pyspiel.register_game(GAME_TYPE, Rules)


# How the network sees it.

CELL_ENDS, LINE_ENDS = LINES.ravel(), 64 + np.repeat(np.arange(76), 4)
TURNS = [
    np.flip(CUBE.transpose(order), np.flatnonzero(flips)).ravel()
    for order in itertools.permutations(range(3))
    for flips in itertools.product([0, 1], repeat=3)
]


class LinesEncoder(azero.Encoder):
    """A node for each cell and then for each line, with an edge each way between the two.

    Node n has policy slot n, so a move's slot is its own number: the default.
    """

    name = "lines"
    layout = azero.Layout(
        graph=azero.GraphLayout(nodes=140, edges=608, node_features=12, relations=2, node_slots=1)
    )
    symmetries = azero.Symmetries.of_board(np.array(TURNS), size=64, slots=layout.slots)

    def observe(self, states: Sequence[State]) -> np.ndarray:
        """[B, 64]: 1 for the mover's cells, and -1 for the opponent's."""
        words = np.array([(state.mine, state.theirs) for state in states], "<u8")
        bits = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little").astype(np.int8)
        return bits[:, :64] - bits[:, 64:]

    def inputs(self, positions: np.ndarray) -> azero.Graphs:
        nodes = np.zeros((len(positions), 140, 12), np.float32)
        nodes[:, :64, :3] = positions[..., None] == (1, -1, 0)
        nodes[:, :64, 3] = np.bincount(CELL_ENDS) == 7  # on seven lines, not four
        mine, theirs = ((positions[:, LINES] == mark).sum(2, keepdims=True) for mark in (1, -1))
        nodes[:, 64:, 4:8] = (mine == (0, 1, 2, 3)) & (theirs == 0)  # lines that can still be won
        nodes[:, 64:, 8:] = (theirs == (0, 1, 2, 3)) & (mine == 0)
        senders, receivers = np.append(CELL_ENDS, LINE_ENDS), np.append(LINE_ENDS, CELL_ENDS)
        return azero.Graphs.of(nodes, senders, receivers, relations=senders >= 64)


class SpaceFour(azero.Game):
    family = "space_four"
    encoders = (LinesEncoder,)
