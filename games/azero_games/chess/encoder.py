from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.base.kernels import kernel
from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout, Symmetries
from azero.rules.graphs import Inputs
from azero_games.chess.actions import MOVE_KINDS
from azero_games.codes import Array, Codebook, Codes

WHITE = 1  # OpenSpiel's player number
PLANES = 20
# A position is 64 squares, rank by rank from the mover's side, and then these.
CASTLING, CLOCK, REPETITIONS, SIZE = 64, 68, 69, 70
# A square is 0 if empty, or one of these: K, Q, R, B, N, P for the mover, then for the opponent.
OWN_PAWN, OTHER_PAWN, EN_PASSANT = 6, 12, 13

_RIGHTS = np.arange(16)[:, None] >> np.arange(4) & 1
PLANE_FEATURES = Codebook(
    piece=np.eye(14)[:, 1:],
    rights=_RIGHTS,
    clock=np.arange(256) / 100,
    repetitions=[(n, 1) for n in range(256)],
)


def plane_codes(positions: Array) -> Codes:
    rights = sum(positions[:, CASTLING + right, None] << right for right in range(4))
    clock, repetitions = positions[:, CLOCK, None], positions[:, REPETITIONS, None]
    return {
        "piece": positions[:, :64],
        "rights": rights,
        "clock": clock,
        "repetitions": repetitions,
    }


class ChessEncoder(Encoder):
    """The board with its ranks mirrored for Black, as OpenSpiel's actions already are.

    A move's slot is one of 73 kinds at its source square; castling has the two global slots. With
    pawns and castling, the mirror of the colours is the only symmetry, and it is built in.

    Planes:
      0-11    the mover's K, Q, R, B, N, P, then the opponent's
      12      the square of an en passant capture
      13-16   the mover's right to castle long and short, then the opponent's
      17      the fifty-move clock, in hundreds of plies
      18      earlier occurrences of the position
      19      ones
    """

    name = "planes"
    layout = Layout((8, 8, PLANES), cell_slots=MOVE_KINDS, global_slots=2)
    symmetries = Symmetries.none(SIZE, layout.slots)

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        self._slots = np.arange(ChessEncoder.layout.slots, dtype=np.int32)  # by action
        board = self._slots[: 64 * MOVE_KINDS].reshape(8, 8, MOVE_KINDS)
        board[:] = board.transpose(1, 0, 2).copy()  # actions go file by file

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        tensors, movers = self.tensors(states)
        positions, pawns_abreast = _positions(tensors.reshape(len(states), -1, 64), movers)
        # The observation lacks en passant, and the FEN is slow: read it only where it may matter.
        for row in pawns_abreast.tolist():
            square = str(states[row]).split()[3]
            if square != "-":
                file = ord(square[0]) - ord("a")
                if OWN_PAWN in positions[row, 32 + max(file - 1, 0) : 32 + min(file + 2, 8)]:
                    positions[row, 40 + file] = EN_PASSANT
        return positions

    def inputs(self, positions: np.ndarray) -> Inputs:
        return self.unpack(positions)

    def pack(self, positions: np.ndarray) -> np.ndarray:
        return positions

    def unpack(self, packed: Array) -> Inputs:
        return PLANE_FEATURES.expand(plane_codes(packed), 64).reshape(-1, *self.layout.shape)

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        return self._slots[legal.items]


@kernel
def _positions(tensors: np.ndarray, movers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions from [B, 20, 64] observations, and the rows where en passant is conceivable."""
    positions = np.zeros((len(tensors), SIZE), np.uint8)
    abreast, pieces = np.zeros(len(tensors), np.bool_), np.empty(64, np.float32)
    for b in range(len(tensors)):
        black = int(movers[b] != WHITE)
        pieces[:] = 0
        for plane in range(12):  # each piece for White, then for Black
            piece = np.float32(1 + plane // 2 + 6 * (plane % 2 != black))
            for square in range(64):
                pieces[square] += piece * tensors[b, plane, square]
        for square in range(64):
            positions[b, square ^ (56 * black)] = pieces[square]
        for right in range(4):
            positions[b, CASTLING + (right ^ (2 * black))] = tensors[b, 16 + right, 0]
        positions[b, CLOCK] = min(round(tensors[b, 15, 0] * 101), 255)
        positions[b, REPETITIONS] = round(tensors[b, 13, 0] * 2)
        for square in range(32, 39):
            left, right = positions[b, square], positions[b, square + 1]
            abreast[b] |= min(left, right) == OWN_PAWN and max(left, right) == OTHER_PAWN
    return positions, np.flatnonzero(abreast)
