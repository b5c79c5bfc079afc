"""The page's server, over HTTP."""

import io
import json
import re
from pathlib import Path

import chess
import chess.pgn
import numpy as np
import pytest
from sgfmill import boards, sgf

import azero
from azero.base.errors import UserError
from azero.frontends.web import game_files, turns
from azero.frontends.web.positions import GameSoFar, describe
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.storage.folder import RunFolder
from support import MARKUP, ROOT
from support.boards import dots, go
from support.models import random_model
from support.runs import fingerprint
from support.servers import Http, running
from support.solvers import exact_values

GO5, TTT = "go(board_size=5)", "tic_tac_toe"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    small = {"blocks": 1, "channels": 4}
    random_model(go(5), encoder="rich+graph", **small).save(folder / "fate.safetensors")
    random_model(dots(2, 2), **small).save(folder / "coins.safetensors")
    random_model(load_game("chess"), encoder="graph", **small).save(folder / "squares.safetensors")
    problem = {"id": "win", "game": TTT, "actions": [0, 3, 1, 4], "good": [2]}
    rows = [problem, problem | {"id": "false", "good": [8]}]
    (folder / "mine.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder


@pytest.fixture(scope="module")
def api(folder, tiny_run):
    sources = [tiny_run, *folder.glob("*.safetensors")]
    with running(azero.ui, sources, suites=folder / "mine.jsonl") as listening:
        yield Http(listening)


def played(game, moves, start=""):
    """A line, from moves in the game's notation."""
    rules, actions = load_game(game), []
    for move in moves.split():
        actions.append(rules.parse_action(rules.replay(actions, start), move))
    return {"game": game, "start": start, "actions": actions}


def test_every_playable_game_is_offered_and_can_be_shown(api):
    games = api("games")["games"]
    assert {game["family"] for game in games} == {game.name for game in azero.games().playable}
    drawn = [game["family"] for game in games if game["drawn"]]
    assert drawn == ["2048", "chess", "connect_four", "dots_and_boxes", "go", TTT]
    as_text = []
    for game in games:
        for game_name, _ in game["boards"]:
            position = api("position", {"game": game_name})
            assert position["moves"]
            as_text += [game["family"]] * ("shapes" not in position)
    assert sorted(set(as_text)) == "backgammon hive maedn mancala nim oware pig yacht".split()  # noqa: SIM905


@pytest.mark.parametrize(
    "name", ["othello", "hex", "y", "havannah", "twixt", "pentago", "breakthrough", "checkers"]
)
def test_on_a_board_from_a_game_s_text_each_move_is_at_the_cells_of_its_name(name):
    """Names such as c4 and b6a5 are OpenSpiel's. A cell's name must mean one place throughout."""
    game, rng, places = load_game(name), np.random.default_rng(1), set()
    for length in range(0, 30, 3):
        line = GameSoFar(game=name, actions=game.random_opening(length, rng).history())
        for move in describe(game, line, None, None)["moves"]:
            cells = re.findall(r"[a-z]\d+", move["name"])
            places |= set(zip(cells, (spot[:2] for spot in move.get("spots", [])), strict=True))
    assert len(places) == len(dict(places)) == len({place for _, place in places}) > 15


@pytest.mark.parametrize("viewer", [0, 1])
def test_the_spots_of_chess_moves_are_their_squares(api, viewer):
    fen = "r3k2r/1P6/8/3pP3/8/8/8/R3K2R w KQkq d6 0 1"  # castling, promotions and en passant
    position = api("position", {"game": "chess", "start": fen, "viewer": viewer})
    board = chess.Board(fen)

    def square(spot):
        x, y = spot[:2] if viewer else (7 - spot[0], 7 - spot[1])
        return chess.square(x, 7 - y)

    found = {move["name"]: [square(spot) for spot in move["spots"]] for move in position["moves"]}
    assert found == {board.san(m): [m.from_square, m.to_square] for m in board.legal_moves}


def test_a_plug_in_draws_its_own_board():
    """With the manual's example."""
    manual, names = (ROOT / "docs" / "web.md").read_text(), {}
    exec(re.search(r"```python\n(import azero\n.*?)```", manual, re.DOTALL)[1], names)
    game = names["Othello"](load_game("othello").spiel, "othello")
    position = describe(game, GameSoFar(game="othello"), None, None)
    spots = {move["name"]: move["at"] for move in position["moves"]}
    assert spots == {"d3": (3, 2), "c4": (2, 3), "f5": (5, 4), "e6": (4, 5)}
    black = [s["attributes"] for s in position["shapes"] if s["attributes"]["fill"] == "#111111"]
    assert [(disc["cx"], disc["cy"]) for disc in black] == [(4, 3), (3, 4)]


def test_a_go_picture_has_the_stones_that_sgfmill_has(api):
    game, board = go(7), boards.Board(7)
    actions = game.random_game(np.random.default_rng(1), casual=True).history()[:60]
    for number, action in enumerate(actions):
        if action < 49:
            board.play(*divmod(action, 7), "bw"[number % 2])
    shapes = [
        s["attributes"] for s in api("position", {"game": game.name, "actions": actions})["shapes"]
    ]
    colours = {"url(#go-0)": "b", "url(#go-1)": "w"}
    stones = [
        (colours[s["fill"]], (6 - s["cy"], s["cx"])) for s in shapes if s.get("fill") in colours
    ]
    assert sorted(stones) == sorted(board.list_occupied_points())
    assert len(stones) < len(actions)  # some were captured


@pytest.mark.parametrize("model", ["run@20", ""])
def test_analysis_agrees_with_a_solver(api, model):
    line, game = played(TTT, "a1 b1 b2"), load_game(TTT)
    found = api("analysis", line | {"model": model, "simulations": 2000})
    exact = exact_values(game, state := game.replay(line["actions"]))
    assert (found["proven"], found["value"]) == (True, max(exact.values())) == (True, -1)
    assert sorted(c["action"] for c in found["candidates"]) == state.legal_actions()
    assert sum(c["policy"] for c in found["candidates"]) == pytest.approx(1, abs=1e-5)
    assert sum(c["visits"] for c in found["candidates"]) == found["simulations"]
    best = found["candidates"][0]
    assert best["move"] == "c3"  # the block, which loses latest
    assert played(TTT, " ".join(["a1 b1 b2", *best["line"]]))["actions"][3:] == best["actions"]


@pytest.mark.parametrize("fen", ["4k3/8/8/3q4/4P3/8/8/4K3 w - -", "4k3/8/8/4p3/3Q4/8/8/4K3 b - -"])
def test_without_a_network_it_still_takes_a_queen(api, fen):
    found = api("analysis", {"game": "chess", "start": fen, "simulations": 30})
    assert found["candidates"][0]["move"].startswith("exd")
    assert found["value"] > 0


def test_marks_are_for_the_same_side_as_the_board(api):
    line = {"game": "chess", "simulations": 2}
    viewer = api("position", {"game": "chess"})["viewer"]
    marks = [
        api("analysis", line | seen)["marks"] for seen in ({}, {"viewer": viewer}, {"viewer": 0})
    ]
    assert marks[0] == marks[1] != marks[2]


def test_a_search_stops_when_its_time_is_up(api, monkeypatch):
    monkeypatch.setattr(turns, "MAX_SECONDS", 0)
    found = api("analysis", {"game": "chess", "simulations": 10_000})
    assert (found["simulations"], len(found["candidates"]), found["out_of_time"]) == (0, 20, True)


def test_ownership_is_player_0s_whoever_moves(api, folder):
    line = played("dots_and_boxes", "a1-b1 a1-a2 b1-b2 a2-b2")  # Red has a box, and moves again
    game, model = dots(2, 2), Model.load(folder / "coins.safetensors")
    encoder, network = model.bind(game)
    inputs = encoder.inputs(encoder.observe([game.replay(line["actions"])]))
    for_red = np.tanh(network(model.weights, inputs).ownership_logits[0, :4])
    predicted = api("analysis", line | {"model": "coins", "ownership": True})["ownership"]
    assert predicted["owners"] == pytest.approx(-for_red, abs=1e-3)
    sampled = api("analysis", line | {"ownership": True})["ownership"]
    assert (sampled["owners"][0], "random games" in sampled["source"]) == (-1, True)
    wall = played(GO5, "B1 C1 B2 C2 B3 C3 B4 C4 B5 C5 pass pass")
    counted = api("analysis", wall | {"ownership": True})["ownership"]
    assert counted["owners"] == [1, 1, -1, -1, -1] * 5


def test_the_graph_of_go_has_a_node_for_each_group(api):
    line = played(GO5, "A1 E5 A2 E4 A3") | {"model": "fate", "graph": True}
    graph = api("analysis", line)["graph"]
    groups = sorted(sorted(node["members"]) for node in graph["nodes"] if len(node["members"]) > 1)
    assert groups == [[[0, 2], [0, 3], [0, 4]], [[4, 0], [4, 1]]]
    assert (len(graph["nodes"]), len(graph["edges"])) == (25 - 2 - 1, 40 - 2 - 1)


def test_the_graph_of_dots_and_boxes_has_a_string_for_each_open_line(api):
    line = played("dots_and_boxes", "a1-b1 b1-b2")
    graph = api("analysis", line | {"model": "coins", "graph": True})["graph"]
    assert (len(graph["nodes"]), len(graph["edges"])) == (4, 10)
    assert sum(edge["outside"] for edge in graph["edges"]) == 7
    assert not api("analysis", {"game": TTT, "model": "run", "graph": True})["sees_graph"]


def test_an_sgf_file_keeps_its_words_and_comes_back_as_the_same_game(api):
    text = (
        f"(;SZ[9]KM[0.5]HA[2]CA[Shift_JIS]RE[W+R]PB[本因坊]PW[{MARKUP}]C[root]"
        ";B[cc];B[gg];W[ee]C[first \\] move];W[ef]C[out of turn];B[];W[];B[aa]C[after two passes])"
    )
    (game,) = api("open", text.encode("shift_jis"), name="Game.SGF", game=TTT)["games"]
    assert game["names"] == ["本因坊", MARKUP]
    names = [move["name"] for move in api("position", game["line"])["played"]]
    assert names == ["E5", "pass", "E4", "pass", "pass", "A9"]
    assert game["comments"] == {
        "0": "root",
        "1": "first ] move",
        "3": "out of turn",
        "6": "after two passes",
    }
    assert "illegal" in api.refused("position", game["line"] | {"recorded": 0})

    result = {"players": game["names"], "value": game["value"], "ending": game["ending"]}
    saved = sgf.Sgf_game.from_string(api("record", game["line"] | result)["text"])
    root = saved.get_root()
    assert (root.get("RE"), root.get("PB"), root.get("AB")) == ("W+R", "本因坊", {(6, 2), (2, 6)})
    assert saved.get_last_node().get_move() == ("b", (8, 0))


def test_a_pgn_file_is_read_as_python_chess_reads_it(api):
    text = f"""[Event "Café"]\n[White "A"]\n[Black "B"]\n[Result "0-1"]\n
{{Before}} 1. Nf3 {{{MARKUP}\nand more [%clk 0:01:00]}} Nf6 (1... d5 {{aside}}) 2. Ng1 Ng8
3. Nf3 Nf6
4. Ng1 Ng8 {{A draw that nobody claims}} 5. e4 0-1"""
    (game,) = api("open", text.encode(), game=TTT)["games"]
    assert (game["names"], game["title"]) == (["B", "A"], "Café, 0-1")
    comments = {"0": "Before", "1": f"{MARKUP} and more", "8": "A draw that nobody claims"}
    assert game["comments"] == comments
    result = {"players": game["names"], "value": game["value"], "ending": game["ending"]}
    saved = api("record", game["line"] | result)["text"]
    before, after = (chess.pgn.read_game(io.StringIO(each)) for each in (text, saved))
    assert list(after.mainline_moves()) == list(before.mainline_moves())
    assert (after.headers["White"], after.headers["Result"]) == ("A", "0-1")


@pytest.mark.parametrize(("moves", "viewer"), [("e4", 0), ("e4", 1), ("e4 c5", 0)])
def test_the_graph_of_chess_lies_along_the_legal_moves(api, moves, viewer):
    line = played("chess", moves) | {"viewer": viewer}
    edges = api("analysis", line | {"model": "squares", "graph": True})["graph"]["edges"]
    spots = [[spot[:2] for spot in move["spots"]] for move in api("position", line)["moves"]]
    assert sorted(edge["ends"] for edge in edges if edge["directed"]) == sorted(spots)


def test_what_a_file_holds_in_vain_is_named(api):
    opened = api("open", ("(;SZ[25])" + "(;SZ[5];B[aa])" * 120).encode(), game="go")
    assert len(opened["games"]) == 99
    assert [reason[:24] for reason in opened["skipped"]] == [
        "game 1: its board is SZ[",
        "all games after the firs",
    ]


def test_a_tree_to_save_is_checked(api):
    game = {"game": TTT, "nodes": [{"parent": -1}, {"parent": 1, "actions": [0]}]}
    assert "follows its parent" in api.refused("save", {"games": [game]})
    assert "player's move" in api.refused("review", {"lines": [{"game": TTT}]})


def test_pasted_text_finds_its_game_and_a_saved_game_opens_again(api):
    fen = "8/8/8/8/8/2k5/8/K6R b - - 0 40"
    (game,) = api("open", f"\ufeff {fen}\r\n".encode(), game="go")["games"]
    assert (game["line"]["game"], game["line"]["start"]) == ("chess", fen)
    assert "each side needs one king" in api.refused("open", b"8/8/8/8/8/8/8/8 w - -", game="chess")
    assert "no game was found" in api.refused("open", bytes(range(256)), game=TTT)

    line = played(TTT, "a1 a2 b1 b2 c1")
    saved = api("record", line | {"players": ["me", "it"]})
    (game,) = api("open", saved["text"].encode(), name=saved["name"], game="go")["games"]
    assert game["line"]["actions"] == line["actions"]
    assert (game["names"], game["value"]) == (["me", "it"], 1)
    hostile = saved["text"].replace(TTT, "efg_game(filename=mine.efg)").encode()
    assert "unknown game" in api.refused("open", hostile, name="a.jsonl", game=TTT)


def test_a_runs_games_come_newest_first_and_reading_changes_nothing(api, tiny_run):
    before, stored = fingerprint(tiny_run), azero.load_games(tiny_run)
    shown, newest = [], len(stored)
    while newest:
        page = api("self-play", run="run", newest=newest)
        shown, newest = shown + page["games"], page["games"][-1]["number"] - 1
    assert page["total"] == len(stored)
    assert [game["line"]["actions"] for game in shown] == [r.actions.tolist() for r in stored[::-1]]
    with RunFolder(tiny_run).writing():  # as a trainer holds it
        assert api("runs")["runs"][0]["steps"] == 40
        assert "Policy loss" in [chart["title"] for chart in api("charts", run="run")["charts"]]
    assert fingerprint(tiny_run) == before


def test_a_game_too_long_to_analyse_is_listed_with_its_start(api, tiny_run, monkeypatch):
    whole = api("self-play", run="run")["games"][0]
    monkeypatch.setattr(game_files, "MAX_DEPTH", 3)
    cut, actions = api("self-play", run="run")["games"][0], azero.load_games(tiny_run)[-1].actions
    assert (cut["line"]["actions"], cut["length"]) == (actions[:3].tolist(), len(actions))
    assert cut["title"].endswith("only its first 3 moves")
    assert cut["board"] == whole["board"]


def test_a_suites_answers_are_those_of_the_command(api, tiny_run):
    asked = {"suite": "tic-tac-toe", "group": "move-4", "skip": 20, "model": "run"}
    page = api("suite", asked | {"simulations": 0})
    every = azero.suite("tic-tac-toe", f"{tiny_run}:sims=0").positions
    expected = [(a.id, a.action, a.solved) for a in every if a.group == "move-4"]
    assert page["total"] == len(expected)
    shown = [(p["id"], p["answer"]["action"], p["solved"]) for p in page["positions"]]
    assert shown == expected[20:40]
    own = api("suite", {"suite": "mine.jsonl", "simulations": 50})["positions"]
    assert [(p["answer"]["name"], p["solved"]) for p in own] == [("c1", True), ("c1", False)]


@pytest.mark.parametrize(
    ("route", "body", "reason"),
    [
        ("position", {"actions": [4, 4]}, "move 2 (action 4) is illegal"),
        ("position", {"actions": [10**30], "recorded": 1}, "is illegal"),
        ("position", {"actions": [0, 3, 1, 4, 2, 5], "recorded": 6}, "cannot go on"),
        ("position", {"actions": [0] * 4001}, "at most 4000"),
        ("position", {"game": "go(board_size=50)"}, "from 2 to 19"),
        ("position", {"game": "gomoku(size=9999)"}, "no parameter"),
        ("position", {"colour": 1}, "body.colour"),
        ("move", {"actions": [0, 3, 1, 4, 2]}, "game is over"),
        ("move", {"simulations": 10_001}, "10000"),
        ("move", {"model": "../run"}, "unknown model"),
        ("move", {"model": "coins"}, "plays dots_and_boxes"),
        ("move", {"game": "go", "opponent": "gtp:cmd=touch made"}, "unknown opponent"),
        ("move", {"opponent": "remote"}, "unknown opponent"),
        ("move", {"opponent": "mcts:sims=1000000"}, "unknown opponent"),
    ],
)
def test_a_bad_request_is_explained(api, route, body, reason):
    assert reason in api.refused(route, {"game": TTT} | body)


def test_no_request_reaches_a_path(api, tiny_run, folder):
    assert "unknown model" in api.refused("move", {"game": TTT, "model": str(tiny_run)})
    assert "unknown run" in api.refused("charts", run=str(tiny_run))
    assert "unknown run" in api.refused("self-play", run="run/../run")
    assert "unknown suite" in api.refused("suite", {"suite": str(folder / "mine.jsonl")})
    assert "JSON" in api.refused("position", b"{")
    assert [api.raw(path)[0] for path in ("../app.py", "%2e%2e/app.py", "docs")] == [404] * 3


def test_a_bad_suite_file_stops_the_start():
    Path("bad.jsonl").write_text("{")
    with pytest.raises(UserError, match="line 1"):
        azero.ui(suites="bad.jsonl", port=0)
