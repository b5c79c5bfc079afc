"""Users' functions and classes as players."""

import json
from pathlib import Path

import pytest

import azero
from support import ROOT


def lowest(state):
    return state.legal_actions()[0]


def test_results_are_given_by_side(cli):
    # Filling the cells in order, the first mover completes the diagonal 2, 4, 6.
    result = azero.match("tic_tac_toe", lowest, lowest, games=5, opening=0)
    first, second = result.by_side
    assert (first.player, first.games, first.wins, first.losses, first.score) == (0, 3, 3, 0, 1)
    assert (second.player, second.games, second.wins, second.losses) == (1, 2, 0, 2)
    assert result.players == ("lowest", "lowest")

    sides = cli("match", "chess", "random", "random", "--games=1", "--json").json["by_side"]
    assert [(side["side"], side["games"]) for side in sides] == [("Black", 1), ("White", 0)]
    assert sides[1]["score"] is None


def test_a_function_may_try_moves_on_its_state():
    def careless(state):
        state.apply_action(action := lowest(state))
        return action

    azero.match("tic_tac_toe", careless, lowest, games=1, opening=0, save="games.jsonl")
    assert json.loads(Path("games.jsonl").read_text())["actions"] == list(range(7))


@pytest.mark.parametrize("action", [0, -1, 99, None, "4", 4.0])
def test_an_illegal_answer_is_refused_with_the_moves(action):
    with pytest.raises(azero.UserError, match=r"<lambda> chose .* no legal action after \[0\]"):
        azero.match("tic_tac_toe", lowest, lambda state: action, games=1, opening=0)


def test_a_changed_function_is_rated_afresh():
    advice = {}

    def advised(state):
        position = azero.Position("tic_tac_toe", actions=state.history())
        return position.reply("perfect", seed=0).actions[-1] if advice else lowest(state)

    def score():
        result = azero.rate("tic_tac_toe", [advised, "perfect"], games=2, opening=0)
        return next(rating.score for rating in result.ratings if rating.player == "advised")

    assert score() == 0
    advice["on"] = True
    assert score() == 0.5


def test_a_function_takes_a_suite():
    Path("one.jsonl").write_text(
        '{"game": "tic_tac_toe", "actions": [0], "good": [1]}\n'
        '{"game": "tic_tac_toe", "actions": [1], "good": [4]}\n'
    )
    assert [answer.solved for answer in azero.suite("one.jsonl", lowest).positions] == [True, False]


def write_the_manuals_player(old="", new=""):
    section = (ROOT / "docs" / "research.md").read_text().partition("## A player")[2]
    code = section.partition("```python\n")[2].partition("```")[0]
    Path("mine.py").write_text("import azero\n" + code.replace(old, new))


@pytest.mark.usefixtures("without_plugins")
def test_a_plug_in_names_a_player_whose_edits_are_noticed(cli, refused):
    write_the_manuals_player()
    Path("win.jsonl").write_text('{"game": "connect_four", "actions": [0,1,0,1,0,1], "good": [0]}')
    assert cli("suite", "win.jsonl", "hasty", "--plugin=mine.py", "--json").json["solved"] == 1
    assert "Did you mean 'alert'" in refused("match", "nim", "hasty:alart=1", "random")

    rate = "rate", "nim", "hasty:alert=0.5", "random", "--games=2", "--plugin=mine.py", "--json"
    assert [cli(*rate).json["new_games"] for _ in range(2)] == [2, 0]
    write_the_manuals_player("> 0]", ">= 0]")
    assert cli(*rate).json["new_games"] == 2
