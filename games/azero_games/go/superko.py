"""Finds the moves that would repeat an earlier board.

OpenSpiel allows such a move and calls the game a draw, which a losing player would learn to use.
It does not expose its earlier boards, so a kernel replays the game with Zobrist hashes.
"""

import numpy as np

from azero.base.kernels import kernel

EMPTY, EDGE = 0, 3  # Black is 1 and White is 2
_ZOBRIST = np.random.default_rng(0).integers(2**63, size=(3, 21 * 21))


@kernel
def without_repeats(
    setup: np.ndarray,
    first_mover: int,
    moves: np.ndarray,  # of each game, ragged by move_offsets
    move_offsets: np.ndarray,
    actions: np.ndarray,  # those that OpenSpiel allows after them, ragged by offsets
    offsets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The actions that repeat no board, and their offsets."""
    kept, ends, count = np.empty_like(actions), np.zeros_like(offsets), 0
    played_in, set_up = np.full(setup.size + 1, -1), setup.any()  # the last game with each action
    for b in range(len(offsets) - 1):
        history = moves[move_offsets[b] : move_offsets[b + 1]]
        for move in history:
            played_in[move] = b
        played_in[-1], first, reopened = -1, count, set_up
        for i in range(offsets[b], offsets[b + 1]):
            kept[count] = actions[i]
            reopened |= played_in[actions[i]] == b
            count += 1
        if reopened:  # only a stone that goes where one has been can repeat a board
            repeating, count = _repeating_moves(setup, first_mover, history), first
            for action in actions[offsets[b] : offsets[b + 1]]:
                kept[count] = action
                count += action not in repeating
        ends[b + 1] = count
    return kept[:count], ends


@kernel
def _repeating_moves(setup: np.ndarray, first_mover: int, moves: np.ndarray) -> np.ndarray:
    """The points that the mover may not play, after `moves` from the `setup` board [N, N]."""
    size = len(setup)
    width = size + 2
    board = np.full(width * width, EDGE, np.int8)
    board.reshape(width, width)[1:-1, 1:-1] = setup
    captured_from = np.zeros(len(board), np.int8)  # a bit for each colour
    chain = np.empty(len(board), np.int64)
    hashes = np.zeros(len(moves) + 1, np.int64)  # relative to the set-up board
    colour = first_mover + 1
    for turn, move in enumerate(moves):
        hashes[turn + 1] = hashes[turn]
        if move < size * size:
            point = (move // size + 1) * width + move % size + 1
            change, taken = _play(board, width, point, colour, chain)
            hashes[turn + 1] ^= change
            for i in range(taken):
                captured_from[chain[i]] |= 3 - colour
        colour = 3 - colour

    # A repeated board has the new stone too, so one of its colour was once captured there.
    repeating, count = np.empty(size * size, np.int64), 0
    for point in range(len(board)):
        if board[point] == EMPTY and captured_from[point] & colour:
            change, taken = _play(board, width, point, colour, chain)
            board[point] = EMPTY
            for i in range(taken):
                board[chain[i]] = 3 - colour
            for earlier in hashes:
                if earlier == hashes[-1] ^ change:
                    repeating[count] = (point // width - 1) * size + point % width - 1
                    count += 1
                    break
    return repeating[:count]


@kernel
def _play(
    board: np.ndarray, width: int, point: int, colour: int, chain: np.ndarray
) -> tuple[int, int]:
    """Places a stone. Returns the change of hash, and how many captures it left in `chain`."""
    board[point] = colour
    other, taken = 3 - colour, 0
    for start in (point - 1, point + 1, point - width, point + width):
        if board[start] != other:
            continue
        # Flood the chain, marking it as edge, until a liberty turns up.
        chain[taken], board[start] = start, EDGE
        done, end, alive = taken, taken + 1, False
        while done < end and not alive:
            stone = chain[done]
            done += 1
            for near in (stone - 1, stone + 1, stone - width, stone + width):
                if board[near] == EMPTY:
                    alive = True
                elif board[near] == other:
                    chain[end], board[near] = near, EDGE
                    end += 1
        if alive:
            for i in range(taken, end):
                board[chain[i]] = other
        else:
            taken = end
    change = _ZOBRIST[colour, point]
    for i in range(taken):
        board[chain[i]] = EMPTY
        change ^= _ZOBRIST[other, chain[i]]
    return change, taken
