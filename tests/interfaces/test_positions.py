"""Positions, their analysis and their drawings."""

import copy
import dataclasses
import itertools
import re
from pathlib import Path
from xml.etree import ElementTree

import chess
import numpy as np
import pytest

import azero
from azero.plugins.registry import load_game
from support import MARKUP
from support.boards import go
from support.models import random_model
from support.solvers import exact_values

TTT, SVG = "tic_tac_toe", "{http://www.w3.org/2000/svg}"


def badges(drawing):
    """The text at each point of the board."""
    groups = ElementTree.fromstring(drawing.svg).findall(f".//{SVG}g[@class='badge']")
    return {(float(disc.get("cx")), float(disc.get("cy"))): text.text for disc, text in groups}


def texts(drawing):
    return [text.text for text in ElementTree.fromstring(drawing.svg).iter(f"{SVG}text")]


def test_a_position_follows_python_chess_and_never_changes():
    fen, moves = "r3k3/1P6/8/8/8/8/8/4K2R w Kq - 0 1", ["O-O", "Kd7", "bxa8=N"]
    first, board = azero.Position("chess", start=fen), chess.Board(fen)
    for move in moves:
        board.push_san(move)
    last = first.play(moves)
    assert str(last.state) == board.fen()
    assert sorted(last.legal) == sorted(map(board.san, board.legal_moves))
    assert (last.mover, last.result) == (0, None)
    first.state.apply_action(last.actions[0])
    assert (str(first.state), first.actions) == (fen, ())
    again = azero.Position("chess", " ".join(moves[1:]), actions=last.actions[:1], start=fen)
    assert len({again, last, first}) == 2
    with pytest.raises(AttributeError):
        first.actions = last.actions


def test_moves_come_as_a_list_or_a_string():
    assert azero.Position("connect_four", ["4"]).play("1 2").actions == (3, 0, 1)
    rolling = azero.Position("pig", "roll")
    assert " " in rolling.legal[2]
    assert rolling.play(rolling.legal[2]).actions == (0, 2)


def test_text_names_the_sides_as_its_board_does():
    position = azero.Position("connect_four", "4")
    assert str(position).endswith("O to move")
    assert texts(position.draw())[-1] == "Yellow to move"


def test_an_analysis_has_the_move_that_the_model_plays():
    for moves in itertools.islice(itertools.permutations(range(9), 2), 0, None, 5):
        position, player = azero.Position(TTT, actions=moves), "pretrained:sims=16"
        assert position.play(position.analyse(player).move) == position.reply(player)


def test_without_a_search_the_policy_is_drawn_and_named():
    analysis = copy.deepcopy(azero.Position(TTT).analyse("pretrained:sims=0"))
    assert analysis.draw("visits") == analysis.draw("policy")
    assert any(text.startswith("Policy. X plays") for text in texts(analysis.draw()))


def test_the_end_of_a_game():
    won = azero.Position("chess", "f3 e5 g4 Qh4")
    assert (won.result, won.mover, won.legal) == (1, None, [])
    assert str(won).endswith("Black wins")
    position = azero.Position(TTT)
    while position.result is None:
        position = position.reply("perfect", seed=1)
    assert (position.result, texts(position.draw())[-1]) == (0, "A draw")


def test_a_reply_rolls_the_dice_and_repeats_from_its_seed():
    rolling = azero.Position("pig", ["roll"])
    assert (rolling.mover, len(rolling.legal)) == (None, 6)
    rolls = [rolling.reply("random", seed=seed % 10).actions for seed in range(20)]
    assert rolls[:10] == rolls[10:]
    assert len(set(rolls)) > 1


def test_an_analysis_agrees_with_a_solver():
    position = azero.Position(TTT, "a1 b1 b2")
    analysis, exact = (
        position.analyse("pretrained:sims=2000"),
        exact_values(load_game(TTT), position.state),
    )
    assert (analysis.move, analysis.proven, analysis.value) == ("c3", True, max(exact.values()))
    assert sorted(each.move for each in analysis.candidates) == sorted(position.legal)
    assert position.play(analysis.candidates[0].line).result == 1
    assert str(analysis).startswith("O plays c3, for a proven score of 0%")


def test_marks_lie_on_their_moves():
    analysis = azero.Position("connect_four", "4 4 4").analyse("pretrained:sims=60")
    assert analysis.simulations == 60
    best = analysis.candidates[0]
    landing = best.action, 2 if best.action == 3 else 5
    assert badges(analysis.draw("visits"))[landing] == str(best.visits)
    assert badges(analysis.draw("policy"))[landing] == f"{100 * best.policy:.0f}"
    assert badges(analysis.draw("value"))[landing] == f"{50 + 50 * best.value:.0f}"
    line = badges(analysis.draw("line"))
    columns = [x for x, _ in sorted(line, key=lambda point: int(line[point]))]
    assert columns == list(best.actions)


def test_a_suite_position_shows_right_and_wrong():
    problem = azero.load_suite("berlekamp")[0]
    assert (problem.id, problem.good) == ("3.1", ["c3-d3"])
    assert badges(problem.draw()) == {(2.5, 2): None}
    assert badges(problem.draw("d3 c3")) == {(2.5, 2): "✓"}
    assert badges(problem.draw("a4-b4")) == {(2.5, 2): None, (0.5, 3): "✕"}


def test_ownership_and_the_graph_are_drawn_over_the_board():
    random_model(go(5), encoder="rich+graph", blocks=1, channels=4).save("fate.safetensors")
    position = azero.Position(go(5).name, "A1 E5 A2 E4 A3")
    analysis = position.analyse("fate.safetensors:sims=0")
    assert analysis.draw("ownership").svg.count('class="owner"') == 25
    assert analysis.draw("graph").svg == position.draw_graph("rich+graph").svg
    assert analysis.draw("graph").svg.count('fill="#7a36c9" stroke="#fff"') == 25 - 2 - 1
    assert position.inputs("rich+graph").n_node.tolist() == [25 - 2 - 1]
    assert np.argwhere(position.inputs("stones")[0, ..., 0]).tolist() == [[3, 4], [4, 4]]


def test_a_gallery_keeps_text_as_text():
    boards = [azero.Position("othello"), azero.Position(TTT), azero.Position("chess").draw()]
    drawing = azero.gallery(boards, [MARKUP, "a\0b", "c"], columns=2)
    drawing.save("new/boards.svg")
    image = ElementTree.fromstring(Path("new/boards.svg").read_bytes())
    assert {MARKUP, "a\ufffdb"} <= set(texts(drawing))
    assert str(boards[0].state).splitlines()[4].replace(" ", "\xa0") in texts(drawing)
    places = [(int(panel.get("x")), int(panel.get("y"))) for panel in image.findall(f"{SVG}svg")]
    assert places[0][1] == places[1][1] < places[2][1]
    assert places[0][0] == places[2][0] < places[1][0]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: azero.Position(TTT, "b2 b2"), "'b2' is not a legal move"),
        (lambda: azero.Position(TTT, actions=[9]), "action 9"),
        (lambda: azero.Position(TTT, actions=[1.5]), "whole numbers"),
        (lambda: azero.Position("connect_four", [3, 3]), "numbers are for `actions`"),
        (lambda: azero.Position("connect_four").play(4), "a move is text"),
        (lambda: azero.Position("pig", "roll").reply("nonsense"), "unknown player"),
        (lambda: azero.Position(TTT).draw().save("board.png"), ".svg"),
        (lambda: azero.Position(TTT, start="x"), "set-up"),
        (lambda: azero.Position(TTT, "a1 b1 a2 b2 a3 b3"), "the game is over"),
        (lambda: azero.Position(TTT, "a1 b1 a2 b2 a3").reply("random"), "the game is over"),
        (lambda: azero.Position(TTT, "a1 b1 a2 b2 a3").analyse(), "no player is to move"),
        (lambda: azero.Position("pig", "roll").inputs(), "no player is to move"),
        (lambda: azero.Position(TTT).analyse("mcts"), "only a model"),
        (lambda: azero.Position(TTT).reply("random", seed=-1), "at least 0"),
        (lambda: azero.gallery(["a1"]), "a position, an analysis or a drawing"),
        (lambda: azero.ui(port="8000"), "whole number"),
        (lambda: azero.Position(TTT).analyse().draw("polcy"), "Did you mean 'policy'?"),
        (lambda: azero.Position(TTT).analyse().draw("ownership"), "no ownership"),
        (lambda: azero.Position(TTT).draw_graph(), "gives no graph"),
        (lambda: azero.gallery([]), "at least one"),
        (lambda: azero.gallery([azero.Position(TTT)], ["a", "b"]), "2 captions for 1"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(azero.UserError, match=re.escape(message)):
        mistake()


def test_the_text_of_dots_and_boxes_names_the_winner_by_its_mark():
    text = str(azero.Position("dots_and_boxes(num_rows=1,num_cols=1)", actions=range(4)))
    assert " 2 " in text.splitlines()[2]
    assert text.endswith("player 2 wins")


def test_the_chosen_move_is_marked_even_without_a_visit():
    analysis = azero.Position(TTT).analyse("pretrained:sims=20")
    unvisited = dataclasses.replace(analysis.candidates[0], visits=0, value=None)
    other = dataclasses.replace(analysis, candidates=[unvisited, *analysis.candidates[1:]])
    assert ">?<" in other.draw("value").svg
