"""The solver against plain recursion and published margins, and the opponents on drawn boards."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.evaluation.suites import load_suite
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero_games.dots_and_boxes import box_lead
from azero_games.dots_and_boxes.board import board_of
from azero_games.dots_and_boxes.solver import OutOfNodes, Solver
from support import SAMPLES
from support.boards import dots, drawn

MARGINS = json.loads((SAMPLES / "berlekamp-margins.json").read_text())


def solver(game, state, **options):
    board = board_of(game.spiel)
    return Solver(board, board.open_lines(state), **options)


def sides_of(game):
    """Each box's four actions, from the numbering in OpenSpiel's source."""
    rows, columns = game.parameters["num_rows"], game.parameters["num_cols"]
    down = (rows + 1) * columns
    return [
        {r * columns + c, (r + 1) * columns + c, (left := down + r * (columns + 1) + c), left + 1}
        for r in range(rows)
        for c in range(columns)
    ]


def plain_margins(game, state):
    """Every order of the open lines, with no knowledge of chains."""
    boxes = sides_of(game)

    @functools.cache
    def after(line, lines):
        rest, taken = lines - {line}, sum(sides & lines == {line} for sides in boxes)
        value = max((after(other, rest) for other in rest), default=0)
        return taken + value if taken else -value

    return {line: after(line, frozenset(state.legal_actions())) for line in state.legal_actions()}


@pytest.mark.parametrize("casual", [False, True])
@pytest.mark.parametrize("size", [(1, 4), (2, 2), (3, 2), (3, 3), (3, 4), (5, 5)])
def test_the_solver_agrees_with_plain_recursion(size, casual):
    game, rng = dots(*size), np.random.default_rng(0)
    lines = game.spiel.num_distinct_actions()
    for left in [*range(1, 11), 11, 11, 11, 12]:
        state = game.random_opening(max(0, lines - left), rng, casual)
        expected = plain_margins(game, state)
        assert solver(game, state).margins() == expected
        best = [line for line in expected if expected[line] == max(expected.values())]
        assert solver(game, state).best_moves() == best


@pytest.mark.parametrize("number", range(12))
def test_the_solver_reproduces_berlekamps_margins(number):
    problem, state = load_suite("berlekamp")[number]
    lead = box_lead(state) * (1 - 2 * state.current_player())
    margins = {k: v + lead for k, v in solver(load_game(problem.game), state).margins().items()}
    assert {str(line): margin for line, margin in margins.items()} == MARGINS[problem.id]
    assert tuple(line for line in margins if margins[line] > 0) == problem.good


@pytest.mark.parametrize(("size", "margin"), [((1, 1), -1), ((2, 2), 2), ((3, 3), -3)])
def test_empty_boards_have_their_known_values(size, margin):
    game = dots(*size)
    assert max(solver(game, game.initial_state()).margins().values()) == margin


def test_the_solver_stops_at_its_nodes():
    game = dots(4, 4)
    limited = solver(game, game.initial_state(), max_nodes=1000)
    with pytest.raises(OutOfNodes):
        limited.best_moves()
    assert limited.nodes == 1000


def moves(name, picture):
    game, state = drawn(picture)
    with parse_player(name, game).build(game) as player:
        return {game.format_action(state, action) for action in player.best_moves(state)}


def test_easy_captures_or_plays_safe_or_plays_anything():
    assert moves("easy", "+-+ +\n|    \n+-+ +") == {"b1-b2"}
    assert moves("easy", "+-+ +\n     \n+-+ +") == {"b1-c1", "b2-c2", "c1-c2"}
    assert len(moves("easy", "+-+-+\n     \n+-+-+")) == 3


def test_medium_opens_what_costs_fewest_lines_and_hard_opens_two_in_the_middle():
    two_and_three = "+-+-+-+\n       \n+-+-+-+\n|   | |\n+ + +-+"
    assert moves("medium", two_and_three) == {"a3-b3", "b2-b3", "b3-c3"}
    assert moves("hard", two_and_three) == {"b2-b3"}
    one_and_three = "+-+-+-+ +\n|     |  \n+ +-+ +-+"
    assert moves("medium", one_and_three) == moves("hard", one_and_three) == {"d1-e1", "e1-e2"}


def test_hard_captures_the_shortest_run_first():
    runs = "+-+-+-+-+\n  |      \n+-+-+-+-+"
    assert moves("medium", runs) == {"a1-a2", "c1-c2"}
    assert moves("hard", runs) == {"a1-a2"}


@pytest.mark.parametrize(
    ("top", "bottom", "expected"),
    [
        ("| |    ", "       \n+-+-+-+", "d1-d2"),  # two are left, and a long chain: it declines
        ("|      ", "       \n+-+-+-+", "b1-b2"),  # three are left
        ("| |    ", "|   | |\n+ + +-+", "c1-c2"),  # only a chain of two would remain
        ("| |    ", "| | | |\n+-+-+-+", "c1-c2"),  # nothing would
    ],
)
def test_hard_declines_the_last_two_boxes_only_before_long_chains(top, bottom, expected):
    picture = f"+-+-+-+\n{top}\n+-+-+-+\n{bottom}"
    assert moves("hard", picture) == {expected}
    assert "d1-d2" not in moves("medium", picture)


def test_hard_does_not_decline_while_a_safe_line_or_a_short_chain_exists():
    head = "+-+-+-+\n| |    \n+-+-+-+\n       \n+-+-+-+\n"
    assert moves("hard", head + "| | | |\n+-+-+-+") == {"d1-d2"}
    assert moves("hard", head + "| | |  \n+-+-+ +") == {"c1-c2"}
    assert moves("hard", head + "| |    \n+-+ + +") == {"c1-c2"}


def test_hard_declines_the_last_four_boxes_of_a_loop():
    opened_loop = "+-+-+ +\n| | | |\n+ + + +\n|   | |\n+-+-+ +\n| | | |\n+-+-+ +"
    assert moves("hard", opened_loop) == {"b2-b3"}
    assert moves("medium", opened_loop) == {"a2-b2", "b2-c2"}


def test_medium_agrees_with_greedy_play_in_openspiel():
    game, rng = dots(4, 4), np.random.default_rng(0)
    boxes, medium = sides_of(game), parse_player("medium", game).build(game)

    def lines_of(state, count):
        left = set(state.legal_actions())
        return {line for sides in boxes if len(sides & left) == count for line in sides & left}

    def cost(state):
        captures = lines_of(state, 1)
        return 1 + cost(state.child(min(captures))) if captures else 0

    openings = 0
    for _ in range(10):
        state = game.initial_state()
        while not state.is_terminal():
            best = lines_of(state, 1) or set(state.legal_actions()) - lines_of(state, 2)
            if not best:
                costs = {line: cost(state.child(line)) for line in state.legal_actions()}
                best, openings = {k for k in costs if costs[k] == min(costs.values())}, openings + 1
            assert medium.best_moves(state) == sorted(best)
            state.apply_action(medium.move(state, rng))
    assert openings > 20


def test_choices_among_equals_are_uniform():
    game, rng = dots(2, 2), np.random.default_rng(0)
    hard = parse_player("hard", game).build(game)
    counts = np.bincount([hard.move(game.initial_state(), rng) for _ in range(1200)])
    assert len(counts) == 12
    assert abs(counts - 100).max() < 35


@pytest.mark.parametrize("pair", [("medium", "easy"), ("hard", "medium"), ("expert", "hard")])
def test_each_opponent_beats_the_one_before(pair):
    first = pair[0].replace("expert", "expert:nodes=2000")
    assert azero.match(dots(4, 4).name, first, pair[1], games=60).score_interval[0] > 0.5


def test_perfect_wins_every_game_that_theory_gives_it():
    result = azero.match(dots(2, 2).name, "perfect", "perfect", games=6, opening=0, save="g.jsonl")
    assert (result.wins, result.losses) == (3, 3)
    assert {
        json.loads(line)["returns"][0] for line in Path("g.jsonl").read_text().splitlines()
    } == {1}


def test_sizes_past_the_limits_are_refused(refused):
    assert "40 open lines" in refused("match", dots(5, 5).name, "perfect", "easy")
    assert "from 1 to 25" in refused("match", "dots_and_boxes(num_rows=26)", "easy", "easy")


def test_the_berlekamp_report_draws_every_board(cli):
    reply = cli("suite", "berlekamp", "expert:nodes=5000")
    assert reply.out.count(" to move") == 13
    assert reply.out.count(": solved") >= 12
    assert "3.1: solved\n   a   b   c   d\n" in reply.out
