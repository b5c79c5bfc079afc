"""Go by cursor, whose observation has neither the opponent's cursor nor its pass.

Its six moves have no cell, so a network for the whole board would first have to find the cursor.
"""

from collections.abc import Sequence

import numpy as np
import pyspiel
from scipy import ndimage

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout, Symmetries, grid_symmetries, stones
from azero.rules.game import Game, State
from azero.rules.payoffs import Returns, zero_sum
from azero_games.openspiel.extended import ExtendedEncoder

_STONE, _PASS = 4, 5  # the actions that end a turn; those before are up, down, left and right
_NEIGHBOURS = np.array([7, 1, 3, 5])  # where those four lead, from the middle of a 3x3 grid
_REACH = 3  # of the window around the cursor
_CLEAR_LEAD = 10  # points
_ADJACENT = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))


class CursorGoEncoder(ExtendedEncoder):
    added = 2

    def fill(self, extra: np.ndarray, state: State, observed: np.ndarray) -> None:
        actions = state.history()
        extra[0, _other_cursor(actions, self.layout.shape[0])] = 1
        extra[1] = _last_turn(actions)[0] == _PASS


def _other_cursor(history: list[int], size: int) -> int:
    """The cell of the cursor of the player who is not to move."""
    actions = np.array(history, int)
    ends = actions >= _STONE
    theirs = (ends.sum() - ends.cumsum()) % 2 == 1
    return size // 2 * (size + 1) + np.array([size, -size, -1, 1, 0, 0])[actions[theirs]].sum()


def _leads(boards: np.ndarray) -> np.ndarray:
    """[B] by area, without komi, from [B, N, N] with 1 for the side that it is for."""
    regions, count = ndimage.label(boards == 0, _ADJACENT)
    owners = np.zeros(count + 1, np.int8)
    for side in (1, -1):
        beside = ndimage.binary_dilation(boards == side, _ADJACENT)
        owners[np.unique(regions[beside])] += side
    owners[0] = 0
    return (boards + owners[regions]).sum((1, 2))


class Window(Encoder):
    """The 7x7 points around the cursor, each as the opponent's, empty, the mover's, or off the
    board; and the rows and columns to the other cursor, over the size. Then the mover's lead by
    area, with komi: its sign, and its tanh over 3 and over 20. Then whether the opponent has
    passed; the share of the cursor's moves used; and the shares of the board that are empty above,
    below, left and right of the cursor."""

    name = "window"
    layout = Layout((4 * (2 * _REACH + 1) ** 2 + 11,), global_slots=6)

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        given = spiel.get_parameters()
        self._size, self._komi = given["board_size"], _komi(spiel)
        cells, turns = self._size**2, grid_symmetries(self._size, self._size)
        sources = Symmetries.of_board(np.hstack([turns, cells + turns]), 2 * cells + 3, 2 * cells)
        moved = np.argsort(grid_symmetries(3, 3))[:, _NEIGHBOURS, None] == _NEIGHBOURS
        slots = np.hstack([moved.argmax(2), np.tile([_STONE, _PASS], (len(turns), 1))])
        if self._size % 2 and given["handicap"] < 2:  # or else they change the first position
            self.symmetries = Symmetries(sources.sources, slots.astype(np.int32))

    def observe(self, states: Sequence[State]) -> np.ndarray:
        """The stones; the cursors, as 2 for the mover's and 1 for the other; the mover; the pass;
        and the hundredths of the moves used."""
        tensors, movers = self.tensors(states)
        black, white, _, cursor, _, used = np.split(tensors, 6, 1)
        histories, cursor = list(map(State.history, states)), 2 * cursor
        cursor[range(len(states)), [_other_cursor(h, self._size) for h in histories]] += 1
        passed = [_last_turn(history)[0] == _PASS for history in histories]
        parts = stones(black, white, movers), cursor, movers, passed, np.rint(100 * used[:, 0])
        return np.column_stack(parts).astype(np.int8)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        count, size = len(positions), self._size
        boards, cursors = positions[:, :-3].reshape(count, 2, size, size).swapaxes(0, 1)
        movers, passed, used = positions[:, -3:].T
        rows, columns = np.divmod(cursors.reshape(count, -1).argmax(1)[:, None], size)
        padded = np.pad(boards, ((0, 0), (_REACH, _REACH), (_REACH, _REACH)), constant_values=2)
        span, lines = np.arange(2 * _REACH + 1), np.arange(size)
        window = padded[
            np.arange(count)[:, None, None], (rows + span)[..., None], (columns + span)[:, None]
        ]
        other = np.divmod((cursors % 2).reshape(count, -1).argmax(1)[:, None], size)
        leads = _leads(boards) + self._komi * (2 * movers - 1)
        by_row, by_column = (boards == 0).mean(2) / size, (boards == 0).mean(1) / size
        room = [by_row * (lines > rows), by_row * (lines < rows)]
        room += by_column * (lines < columns), by_column * (lines > columns)
        parts = (
            (window[..., None] == np.arange(-1, 3)).reshape(count, -1),
            (np.hstack(other) - np.hstack([rows, columns])) / size,
            *(np.sign(leads), np.tanh(leads / 3), np.tanh(leads / 20), passed, used / 100),
            *(part.sum(1) for part in room),
        )
        return np.column_stack(parts).astype(np.float32)


def _komi(spiel: pyspiel.Game) -> float:
    """White also gets a point for each stone of a handicap."""
    given = spiel.get_parameters()
    return given["komi"] + given["handicap"] * (given["handicap"] >= 2)


def _last_turn(actions: list[int]) -> tuple[int | None, list[int]]:
    """The action that ended the last turn, and the cursor's moves since."""
    for index in reversed(range(len(actions))):
        if actions[index] >= _STONE:
            return actions[index], actions[index + 1 :]
    return None, actions


class CursorGo(Game):
    encoders = (Window, CursorGoEncoder)

    def searched_actions(self, states: Sequence[State]) -> Ragged:
        """Within a turn, the cursor gains nothing by going back."""
        rows = []
        for state in states:
            back = {step ^ 1 for step in _last_turn(state.history())[1]}
            rows.append([action for action in state.legal_actions() if action not in back])
        return Ragged.of(rows)

    def casual_action(self, state: State, rng: np.random.Generator) -> int:
        """Fewer passes, so that a game has some stones and either side may lead."""
        action = self.random_action(state, rng)
        return self.random_action(state, rng) if action == _PASS and rng.random() < 0.6 else action

    def judge(self, state: State) -> Returns | None:
        black, white, *_ = np.reshape(
            state.observation_tensor(0), self.spiel.observation_tensor_shape()
        )
        (lead,) = _leads((black - white)[None].astype(np.int8)) - _komi(self.spiel)
        return zero_sum(float(np.tanh(lead / _CLEAR_LEAD)))
