"""Games with their variations: opening, saving and `azero review`."""

import io
import json
from pathlib import Path

import chess.pgn
import numpy as np
import pytest
from sgfmill import sgf, sgf_grammar

import azero
from azero.base.errors import UserError
from azero.frontends.views.game_trees import open_trees, write_trees
from azero.frontends.views.guesswork import Guesswork
from azero.frontends.views.review import Step, judge_moves
from azero.plugins.registry import load_game
from azero.search import Driver, SearchSettings
from support.solvers import exact_values

PGN = """[Event "A \\"quoted\\" cup"]
[Site "Köln"]
[Date "1999.12.31"]
[Round "3"]
[White "W"]
[Black "B"]
[Result "1-0"]
[WhiteElo "2100"]
[Termination "time forfeit"]

{Before the game} 1. e4! {[%clk 0:05:00] Two
lines} e5 $14 ({Instead} 1... c5?! 2. Nf3 (2. c3 d5 (2... Nf6)) 2... -- 3. d4) (1... e6)
2. Nf3 -- 3. Nxe5 $18 {Won on time} 1-0

[Event "Set up"]
[Result "*"]
[SetUp "1"]
[FEN "4k3/8/8/8/8/8/8/R3K3 b Q - 3 40"]

40... Kd7 41. O-O-O+ *
"""
SGF = (
    "(;GM[1]FF[4]CA[UTF-8]SZ[9]KM[6.50]RU[Japanese]RE[B+39.50]BR[3d]WR[4d]EV[Cup]DT[2001-02-03]"
    "C[a \\] b];B[cc]BL[30.5]TR[aa][bb];W[gg]C[here]"
    "(;B[cg]BM[2];C[a note];B[gc](;W[tt])(;W[cc]C[on a stone];B[aa]))"
    "(;AE[cc]AW[ee]PL[W];W[cc]LB[dd:A]))"
    "(;GM[1]CA[UTF-8]SZ[5]RE[W+Time];B[ba];W[ca];B[ab];W[db];B[bc];W[cc];B[cb];W[bb];B[cb];W[ee])"
)


def saved_again(text, name=""):
    return write_trees(open_trees(text.encode(), name, load_game).game_trees, load_game)


def pgn_games(text):
    file = io.StringIO(text)
    return [" ".join(str(game).split()) for game in iter(lambda: chess.pgn.read_game(file), None)]


def sgf_trees(text):
    def plain(tree):
        return tree.sequence, list(map(plain, tree.children))

    return list(map(plain, sgf_grammar.parse_sgf_collection(text.encode())))


def test_pgn_is_saved_as_python_chess_read_it():
    assert pgn_games(saved_again(PGN)) == pgn_games(PGN)
    assert saved_again(saved_again(PGN)) == saved_again(PGN)


def test_every_pgn_variation_has_the_position_that_python_chess_finds():
    game_tree, game = open_trees(PGN.encode(), "", load_game).game_trees[0], load_game("chess")
    states = [game.initial_state()]
    for node in game_tree.nodes[1:]:
        parent = states[node.parent]
        states.append(game.initial_state(node.start) if node.start else parent.child(*node.actions))
    nodes = [chess.pgn.read_game(io.StringIO(PGN))]
    for node in nodes:
        nodes += node.variations
    found = sorted(str(state).split()[:2] for state in states)
    assert found == sorted(node.board().fen().split()[:2] for node in nodes)


def test_sgf_is_saved_with_every_property_and_variation():
    assert sgf_trees(saved_again(SGF)) == sgf_trees(SGF)


def test_sgf_goes_on_through_edits_and_a_retaken_ko_and_keeps_what_it_cannot_play():
    edited, ko = open_trees(SGF.encode(), "a.sgf", load_game).game_trees
    assert [node.name for node in edited.nodes if node.fault] == ["C7", "A9"]
    assert edited.nodes[-2].start.endswith("black= white=G3,E5 mover=W")
    assert (len(ko.main_line()), ko.result) == (11, "W+Time")


def test_a_tree_over_the_limit_is_refused():
    with pytest.raises(UserError, match="over the limit of 4,000 moves"):
        open_trees(b"(;SZ[9]" + b";C[]" * 5000 + b")", "", load_game)


def searcher(game, simulations):
    def search(states):
        settings = SearchSettings(algorithm="puct", simulations=simulations)
        (driver := Driver(game, Guesswork(game), settings, len(states))).run(states)
        return driver.search

    return search


@pytest.mark.parametrize(("name", "opening"), [("tic_tac_toe", 3), ("dots_and_boxes", 6)])
def test_losses_are_those_of_a_solver_also_when_a_player_moves_twice(name, opening):
    game, rng = load_game(name), np.random.default_rng(0)
    states = [game.random_opening(opening + n % 3, rng) for n in range(12)]
    actions = [game.random_action(state, rng) for state in states]
    steps = [Step(s, a, s.child(a)) for s, a in zip(states, actions, strict=True)]
    exact = [exact_values(game, state) for state in states]
    losses = [(max(v.values()) - v[a]) / 2 for v, a in zip(exact, actions, strict=True)]
    verdicts = judge_moves(game, searcher(game, 5000), steps)
    assert [verdict.loss for verdict in verdicts] == pytest.approx(losses, abs=0.01)
    assert any(losses)
    assert all(
        v[each.actions[0]] == max(v.values()) for v, each in zip(exact, verdicts, strict=True)
    )


def test_a_move_that_the_search_itself_would_play_can_have_a_loss():
    """After a1 b2 c3, a corner loses. This network sees that only once one is played."""
    game, line = load_game("tic_tac_toe"), [0, 4, 8, 2]

    class Blind:
        def evaluate(self, states, legal):
            lost = [float(state.history() == line) for state in states]
            logits = np.select([legal.items == 2, legal.items == 1], [9, 5])
            return logits.astype("f"), np.array(lost, "f")

    def search(states):
        (driver := Driver(game, Blind(), SearchSettings(simulations=0), len(states))).run(states)
        return driver.search

    steps = [Step(game.replay(line[:n]), line[n], game.replay(line[: n + 1])) for n in (2, 3)]
    sound, reply = judge_moves(game, search, steps)
    assert (sound.loss, reply.move, reply.best, reply.loss) == (0, "c1", "b1", 0.5)


def test_the_luck_of_a_roll_is_no_loss():
    """With one move left, rolling wins unless it shows a 1; and stopping draws."""
    game = load_game("pig(winscore=2,horizon=2)")
    state = game.initial_state()
    stop, roll = judge_moves(
        game, searcher(game, 200), [Step(state, a, state.child(a)) for a in (1, 0)]
    )
    assert (roll.loss, stop.best) == (0, "roll")
    assert 5 / 6 <= roll.score < 1


def test_the_command_finds_a_blunder_and_annotates_a_copy(cli, refused):
    text = '[White "A"]\n[Result "0-1"]\n\n1. f3 {Mine} e5 (1... d5) 2. g4 Qh4# 0-1\n'
    Path("game.pgn").write_text(text)
    reply = cli("review", "game.pgn", "pretrained:sims=200", "--json").json
    assert [move["move"] for move in reply["moves"]] == ["f3", "e5", "g4", "Qh4#"]
    worst = max(reply["moves"], key=lambda move: move["loss"])
    assert (worst["number"], worst["move"], worst["score"]) == ("2.", "g4", 0)
    assert (reply["moves"][-1]["best"], reply["moves"][-1]["loss"]) == ("Qh4#", 0)

    game = chess.pgn.read_game(io.StringIO(Path(reply["file"]).read_text()))
    first, _, blunder, _ = game.mainline()
    assert (game.errors, game.headers["White"], Path("game.pgn").read_text()) == ([], "A", text)
    assert ("Mine" in str(first), first.variations[1].san()) == (True, "d5")
    assert blunder.nags & {chess.pgn.NAG_MISTAKE, chess.pgn.NAG_BLUNDER}
    assert blunder.parent.variations[1].san() == worst["best"]

    assert "g4?" in cli("review", reply["file"], "pretrained:sims=200").out
    assert Path("game-review-review.pgn").read_text().count("azero: played g4") == 1
    assert "exists" in refused("review", "game.pgn", "--out=game.pgn")
    assert "only a model" in refused("review", "game.pgn", "random")
    assert "no game was found" in refused("review", "game.pgn", "--number=2")
    assert "cannot read" in refused("review", "missing.pgn")


def test_the_passes_that_end_a_counted_game_of_go_cost_nothing():
    """With its dead stone alive, Black would win."""
    walls = "AB[ca:cg][ab:bb][af:bf][fd]AW[da:dg][eb:gb][ef:gf]"
    Path("game.sgf").write_text(f"(;SZ[7]KM[-1.5]RE[W+5.50]{walls};W[];B[])")
    result = azero.review("game.sgf", "pretrained:sims=8")
    assert (result.moves[0].score, result.moves[0].loss) == (1, 0)
    root, white, _ = sgf.Sgf_game.from_bytes(result.file.read_bytes()).get_main_sequence()
    assert (root.get("RE"), white.get("C")) == ("W+5.50", "azero: played pass 100%.")


def test_a_saved_game_without_a_format_of_its_own_keeps_its_review():
    row = {"format": 1, "game": "nim(pile_sizes=1;2)", "players": "ab", "start": ""}
    game = load_game(row["game"])
    actions = game.random_game(np.random.default_rng(1)).history()
    Path("a.jsonl").write_text(
        json.dumps(row | {"actions": actions, "returns": None, "ending": ""})
    )
    text = azero.review("a.jsonl").file.read_text()
    assert json.loads(text)["actions"] == actions
    assert "azero: played" in text
    assert saved_again(text) == text
