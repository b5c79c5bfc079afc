"""Go's features against slow versions made of sets, and against drawn boards."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from azero.base.errors import UserError
from azero.plugins.contract import findings
from azero.plugins.contract.trial import Trial
from azero.plugins.registry import load_game
from azero.search import SearchSettings, UniformEvaluator
from azero_games.go.board import board_of
from azero_games.go.groups import groups_of
from azero_games.go.judge import judge
from azero_games.go.scoring import area_of, black_lead
from azero_games.go.setup import Setup
from azero_games.go.tactics import tactics_of
from support.boards import go, go_position
from support.models import HashEvaluator
from support.searching import PlainSearch


def beside(point, size):
    row, column = divmod(point, size)
    steps = [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
    return {r * size + c for r, c in steps if 0 <= r < size and 0 <= c < size}


def group(board, point, size):
    """Its points, and the empty ones beside it."""
    points, more = set(), {point}
    while more:
        points |= more
        rim = {near for p in points for near in beside(p, size)} - points
        more = {near for near in rim if board[near] == board[point]}
    return frozenset(points), {near for near in rim if not board[near]}


def play(board, point, colour, size):
    """The board after it; None for suicide."""
    board = [colour if p == point else stone for p, stone in enumerate(board)]
    for near in beside(point, size):
        if board[near] == 3 - colour and not group(board, near, size)[1]:
            captured = group(board, near, size)[0]
            board = [0 if p in captured else stone for p, stone in enumerate(board)]
    return board if group(board, point, size)[1] else None


@st.composite
def positions(draw):
    game, rng = go(draw(st.integers(3, 9))), np.random.default_rng(draw(st.integers(0, 10**6)))
    moves = int(draw(st.floats(0.2, 1.3)) * game.parameters["board_size"] ** 2)
    return game, game.random_opening(moves, rng, casual=True)


def inputs_of(name, game, state):
    encoder = game.encoder(name)
    return encoder.inputs(encoder.observe([state]))


@given(positions())
def test_groups_liberties_and_captures(position):
    board = board_of(position[1])
    size, stones = len(board), board.ravel().tolist()
    labels, liberties, sizes = (part[0] for part in groups_of(board.reshape(1, -1), size))
    after, captures, _ = tactics_of(board.reshape(1, -1), size)[:, 0]
    for point, stone in enumerate(stones):
        if stone:
            points, free = group(stones, point, size)
            expected = min(points), len(free), len(points)
            assert (labels[point], liberties[point], sizes[point]) == expected
            assert after[point] == min(4, len(free))
        else:
            then = play(stones, point, 1, size)
            assert after[point] == (min(4, len(group(then, point, size)[1])) if then else 0)
            assert captures[point] == (min(8, stones.count(2) - then.count(2)) if then else 0)


@given(positions())
def test_the_eleven_planes(position):
    game, state = position
    planes = inputs_of("eleven", game, state)[0].reshape(-1, 11)
    size, stones, mover = (
        len(board_of(state)),
        board_of(state).ravel().tolist(),
        state.current_player(),
    )
    for point, stone in enumerate(stones):
        expected = {8 + mover}
        if stone:
            expected.add(4 * (stone - 1) + min(4, len(group(stones, point, size)[1])) - 1)
        elif point not in state.legal_actions() and play(stones, point, 1 + mover, size):
            expected.add(10)
        assert set(planes[point].nonzero()[0]) == expected


@given(positions())
def test_by_sides_the_mover_takes_blacks_planes_and_node_features(position):
    game, state = position
    colours, sides = (inputs_of(name, game, state) for name in ("eleven+graph", "sides+graph"))
    white = state.current_player() == 1
    planes = [4, 5, 6, 7, 0, 1, 2, 3, 9, 8, 10] if white else range(11)
    features = [1, 0, *range(2, 22)] if white else range(22)
    np.testing.assert_array_equal(sides.planes, colours.planes[..., planes])
    np.testing.assert_array_equal(sides.nodes, colours.nodes[..., features])


@given(positions())
def test_the_common_fate_graph(position):
    game, state = position
    graphs, size = inputs_of("eleven+graph", game, state), len(board_of(state))
    stones, node_of = board_of(state).ravel().tolist(), graphs.cell_nodes.ravel()
    nodes = {group(stones, p, size)[0] if stones[p] else frozenset([p]) for p in range(size**2)}
    assert {frozenset(np.flatnonzero(node_of == n)) for n in range(graphs.n_node[0])} == nodes
    expected = set()
    for one in nodes:
        first, free = min(one), len(group(stones, min(one), size)[1])
        features = {[2, 0, 1][stones[first]]}
        if stones[first]:
            features |= {3 + min(free // len(one), 3), 7 + min(len(one), 5)}
        elif first in state.legal_actions():
            other = 2 - state.current_player()
            taken = stones.count(other) - play(stones, first, 3 - other, size).count(other)
            features |= {7, 13, 13 + min(taken, 8)} if taken else {7}
        assert set(graphs.nodes[0, node_of[first]].nonzero()[0]) == features
        for other in nodes - {one}:
            if any(beside(point, size) & other for point in one):
                relation = (1 if len(one) > len(other) else 2) * bool(
                    stones[first] * stones[min(other)]
                )
                expected.add((node_of[first], node_of[min(other)], relation))
    edges = np.column_stack([graphs.senders[0], graphs.receivers[0], graphs.relations[0]])
    assert sorted(map(tuple, edges[: graphs.n_edge[0]])) == sorted(expected)


def caught(board, prey, size, depth=0):
    """Whether the group in atari dies, though it moves first."""
    colour, (points, free) = board[prey], group(board, prey, size)
    rim = {near for point in points for near in beside(point, size) if board[near] == 3 - colour}
    rescues = [liberties for near in rim if len(liberties := group(board, near, size)[1]) == 1]
    for move in free.union(*rescues) if len(free) == 1 else ():
        if then := play(board, move, colour, size):
            count = len(group(then, prey, size)[1])
            if count > 2 or depth > 12 or (count == 2 and not ataris(then, prey, size, depth + 1)):
                return False
    return len(free) == 1


def ataris(board, prey, size, depth=0):
    """Those that catch a group with two liberties."""
    tries = {move: play(board, move, 3 - board[prey], size) for move in group(board, prey, size)[1]}
    return {move for move, then in tries.items() if then and caught(then, prey, size, depth)}


@pytest.mark.parametrize("seed", range(12))
def test_ladders_agree_with_plain_recursion(seed):
    board = board_of(go(6).random_opening(12 + seed, np.random.default_rng(seed), True)).ravel()
    liberties, ladders = groups_of(board[None], 6)[1], tactics_of(board[None], 6)[2, 0]
    found, starts = (set(np.flatnonzero(ladders & where)) for where in (board > 0, board == 0))
    stones = board.tolist()
    hunted = {p: ataris(stones, p, 6) for p in np.flatnonzero(liberties[0] == 2)}
    doomed = {p for p in np.flatnonzero(liberties[0] == 1) if caught(stones, p, 6)}
    assert found == doomed | {p for p in hunted if hunted[p]}
    assert starts == {move for p in hunted if stones[p] == 2 for move in hunted[p]}


@pytest.mark.parametrize(("breaker", "works"), [("", True), (",Q16", False), (",Q4", True)])
def test_a_ladder_across_the_whole_board(breaker, works):
    game = go(19)
    state = game.initial_state(f"komi=7.5 black=C4,D3,E3 white=D4{breaker} mover=B")
    planes = inputs_of("rich", game, state)[0]
    assert planes[3, 3, 20] == works
    assert np.argwhere(planes[..., 21]).tolist() == [[4, 3]] * works


def test_the_rich_planes_show_recent_moves_ko_and_what_a_pass_would_score():
    game = go(5)
    state = game.initial_state("komi=0.5 black=A2,B1,B3 white=B2,C1,C3,D2 mover=B")
    assert not inputs_of("rich", game, state)[..., [8, 9, 10, 11, 12, 18, 22]].any()
    for move in ("E5", "A5", "C2"):
        state.apply_action(game.parse_action(state, move))
    planes = inputs_of("rich", game, state)[0]
    marked = [np.argwhere(planes[..., plane]).tolist() for plane in (8, 9, 10, 11, 18)]
    assert marked == [[[1, 2]], [[4, 0]], [[4, 4]], [], [[1, 1]]]
    assert planes[0, 0, 22:25].tolist() == pytest.approx([0, 0, 0.05])
    assert inputs_of("rich", game, state.child(25))[0, 0, 0, 22:25] == pytest.approx([1, 1, -0.05])


@pytest.mark.parametrize("name", ["rich", "rich+graph", "stones", "eleven", "eleven+graph"])
def test_every_encoder_keeps_the_contract(name):
    found = findings(Trial(go(5), name, seed=0, moves=200))
    assert [finding for finding in found if finding.status in ("failed", "skipped")] == []


@given(positions(), st.integers(0, 1))
def test_any_board_can_be_set_up_with_either_mover(position, mover):
    game, state = position
    laid = game.initial_state(str(Setup.of(state, mover)))
    assert np.array_equal(board_of(laid), board_of(state))
    assert laid.current_player() == mover


@pytest.mark.parametrize(
    "text", ["black=A1 white=A2,B1", "black=A1 white=A1", "black=pass white=", "black=Z9 white="]
)
def test_an_impossible_set_up_is_refused(text):
    with pytest.raises(UserError):
        go(5).initial_state(f"komi=0 {text} mover=B")


@pytest.mark.parametrize(
    "name", ["go(board_size=5,komi=2.0)", "go(board_size=9)", "go(handicap=4)"]
)
def test_the_area_agrees_with_openspiels_result(name):
    game, rng = load_game(name), np.random.default_rng(0)
    for moves in range(3, 120, 6):
        state = game.random_opening(moves, rng)
        while not state.is_terminal():
            state.apply_action(game.spiel.num_distinct_actions() - 1)
        assert np.sign(game.margin(state)) == state.returns()[0]


DEAD_STONE = """
. X O . .
. X O . .
O X O O O
. X O . .
. X O . .
"""


def test_area_counts_dead_stones_until_they_are_taken_off():
    _, state = go_position(DEAD_STONE, komi=0.5)
    assert area_of(state).reshape(5, 5)[0].tolist() == [0, 1, -1, -1, -1]
    assert black_lead(state) == 5 - 16 - 0.5
    _, state = go_position(". . X O .\nX . X O O\nO . X O .\n. X X O O\n. X O O .", komi=0.5)
    assert judge(state).dead.nonzero()[0].tolist() == [10]
    assert judge(state).lead == 14 - 11 - 0.5


def test_no_search_passes_while_dead_stones_would_cost_the_game():
    game, state = go_position(". . X O .\nX . X O O\nO . X O .\n. X X O O\n. X O O .", komi=0.5)

    class Passer(UniformEvaluator):
        """It loves to pass first, never expects a second pass, and thinks that Black wins."""

        def evaluate(self, states, legal):
            first = np.array([s.history()[-1] != 25 for s in states])[legal.rows]
            logits = np.where(legal.items == 25, np.where(first, 5, -30), 0)
            values = [0.9 - 1.8 * s.current_player() for s in states]
            return logits.astype(np.float32), np.array(values, np.float32)

    for algorithm in ("puct", "gumbel"):
        settings = SearchSettings(algorithm=algorithm, simulations=32)
        assert PlainSearch(game, Passer(), settings).run([state])[0].action != 25
    assert PlainSearch(game, HashEvaluator(), settings).run([state.child(25)])[0].action == 25
    assert len(game.legal_actions(state.child(25))) > 1


def test_a_pass_that_was_only_laid_does_not_let_a_search_end_the_game():
    game = go(5)
    state = game.initial_state("komi=0.5 black=C3 white= mover=B")
    assert game.searched_actions([state]).items.tolist() == [p for p in range(25) if p != 12]
