"""Each study at token size. They change process-wide settings, so each gets its own process."""

import gzip
import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import chess.pgn
import numpy as np
import pytest

import azero
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero_games.chess.uci.strength import LEVELS
from experiments.chess import openings
from experiments.chess.combinations import acceptance, blows, sacrifices, winners_moves
from experiments.chess.puzzles import puzzles
from experiments.dots_and_boxes import positions
from experiments.engines import __main__ as engines
from experiments.tic_tac_toe import __main__ as paper
from support import ROOT
from support.models import random_model
from support.processes import needs
from support.runs import records_in

slow = pytest.mark.slow


def command(name, *arguments):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    module = [sys.executable, "-m", f"experiments.{name}"]
    reply = subprocess.run([*module, *arguments], env=environment, capture_output=True, text=True)
    assert reply.returncode == 0, reply.stderr
    return reply.stdout


def study(name, config, results):
    Path("config.toml").write_text(config)
    return command(name, "config.toml", results)


def test_tic_tac_toe():
    paper.main(deepest=2, results="results.md", maps=1)
    # Plain minimax visits the root, its 9 children and their 72.
    assert "| 2 | 82 |" in Path("results.md").read_text()
    assert paper.mistakes("h1", 9) == paper.losses_to_perfect(paper.policy("h1", 9)) == 0


def test_random_tic_tac_toe_has_the_known_odds():
    anything = {board: state.legal_actions() for board, (state, _) in paper.problems().items()}
    assert paper.outcomes(anything, anything) == pytest.approx([737 / 1260, 8 / 63, 121 / 420])


@slow
def test_speed():
    config = """
        simulations = 4
        networks = ["none", "4x1"]
        seconds = 0.01
        repeats = 1
        batches = [2]
        games.connect_four = { pgx = "connect_four", opening = 4, batches = [2] }
    """
    study("speed", config, "results.json")
    without, with_network = json.loads(Path("results.json").read_text())
    assert min(*without["speeds"].values(), *with_network["speeds"].values()) > 0
    assert without["evaluations_per_simulation"] == 0 < with_network["evaluations_per_simulation"]


@slow
def test_feeding():
    Path("config.toml").write_text(
        'seed = 0\nstand_in = { games = ["tic_tac_toe"], seconds = 0.2, repeats = 1 }'
    )
    command("feeding", "stand_in", "config.toml", "results.json")
    assert min(json.loads(Path("results.json").read_text())["stand_in"]["tic_tac_toe"].values()) > 0


@slow
def test_the_gpu_study_with_cpus_in_its_place():
    config = """
        seed = 0
        connect_four = { time = "1s", gpus = 0, searches = ["sims=0"] }
        [selfplay]
        game = "tic_tac_toe"
        net = "4x1"
        simulations = 2
        games = 2
        seconds = 0.1
        gpus = 0
        [mctx]
        game = "connect_four"
        pgx = "connect_four"
        net = "4x1"
        simulations = 2
        batches = [2]
        seconds = 0.01
    """
    Path("config.toml").write_text(config)
    command("gpu", "", "config.toml", "results.json")
    found = json.loads(Path("results.json").read_text())
    assert min(found["selfplay"]["network_share"], found["mctx"]["sims_per_second"]["2"]) > 0
    assert 0 < found["connect_four"]["mistakes at sims=0"] < 0.6


def test_chess_openings_are_legal_different_and_short(capsys):
    openings.main("random", count=3, seed=0)
    text = io.StringIO(capsys.readouterr().out)
    games = list(iter(lambda: chess.pgn.read_game(text), None))
    assert not any(game.errors for game in games)
    assert len({game.end().board().fen() for game in games}) == 3
    assert max(game.end().ply() for game in games) == openings.MOVES


def test_the_fit_of_uci_levels_gives_the_elo_of_a_score():
    # With the draw that the fit adds, each match is won 3 to 1: 400 * log10(3) = 191 points.
    fitted = engines._fitted([[0, "stockfish:elo=1500", 70, 9, 20], [1, 0, 70, 9, 20]])
    assert [fitted[level][0] for level in (0, 1)] == pytest.approx([1691, 1882], abs=1)
    measured = json.loads((ROOT / "experiments/engines/results.json").read_text())["strength"]
    assert [level.elo for level in LEVELS] == [round(e, -1) for e, _ in measured["levels"].values()]


@slow
def test_serving():
    config = """
        clients = 2
        repeats = 1
        loads = [
            { game = "tic_tac_toe", moves = [2, 6], requests = 8 },
            { game = "tic_tac_toe", moves = [2, 6], requests = 8, simulations = 4 },
        ]
    """
    study("serving", config, "results.json")
    for load in json.loads(Path("results.json").read_text()):
        assert (load["compared"], load["other_moves"]) == (8, load["of_which_tied"])
        assert max(load["largest_policy_gap"], load["largest_value_gap"]) < 1e-4


@slow
def test_time_to_strength():
    config = """
        simulations = 2
        tuning_seconds = 0.01
        peer_seconds = 0.01
        azero_seconds = 0.1
        peers = [{ games = 4, batch = 16, learning_rate = 0.001 }]
    """
    study("time_to_strength", config, ".")
    curves = json.loads(Path("results.json").read_text())
    assert all(0 < curves[name][-1]["report"] < 50 for name in ("peer", "azero"))
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


@slow
def test_scaling():
    config = """
        seconds = 0.5
        repeats = 1
        simulations = 4
        positions = 1000
        sizes = [[2, 4]]
    """
    study("scaling", config, "results.json")
    assert json.loads(Path("results.json").read_text())["two actors against one"] > 0


@slow
def test_games():
    config = """
        time = 0.1
        simulations = 0
        match_moves = 1
        match_games = [2, 2]
        games = ["nim"]
        settings.network.blocks = 0
    """
    assert "| `nim` |" in study("games", config, "results.json")
    assert json.loads(Path("results.json").read_text())[0]["match_games"] == 2


@slow
def test_players():
    config = """
        [catch]
        time = 0.1
        games = 2
        matches = [["{start}:sims=0"], ["perfect"]]
        settings."network.blocks" = 0
    """
    Path("config.toml").write_text(config)
    command("players", "catch", "config.toml", "results.json")
    _, perfect = json.loads(Path("results.json").read_text())["catch"]["matches"]
    assert perfect["mean_returns"] == [1]


def test_a_dots_and_boxes_position_names_the_moves_that_win_with_perfect_play():
    problem, rng = next(positions.problems(np.random.default_rng(1))), np.random.default_rng(0)
    game = load_game(problem["game"])
    start, perfect = game.replay(problem["actions"]), parse_player("perfect", game).build(game)
    bad = next(move for move in start.legal_actions() if move not in problem["good"])
    for move, result in ((problem["good"][0], 1), (bad, -1)):
        state = start.child(move)
        while not state.is_terminal():
            state.apply_action(perfect.choose([state], [rng])[0])
        assert state.returns()[start.current_player()] == result


@slow
def test_faults():
    command("faults", "5", "results.json")
    (run,) = json.loads(Path("results.json").read_text())
    assert sum(run["faults"].values()) == 5


@slow
def test_intake():
    command("intake", "10", "results.json")
    found = json.loads(Path("results.json").read_text())
    assert found["positions taken in"] > 0
    assert max(found["most unanswered, by quarter"]) <= 2000


@slow
def test_memory():
    command("memory", ".", "tic_tac_toe", "--workers=0", "--steps=1")
    assert json.loads(Path("results.json").read_text())["1. learner"][-1] > 0


@slow
def test_dots_and_boxes():
    Path("config.toml").write_text("""
        seed = 0
        solver.problems = ["3.13"]
        pretrained = { board = "2x2", games = 2, matches = [["easy", 2]] }

        [networks]
        board = "2x2"
        unseen = []
        cpu_seconds = 0.1
        bare_games = 2
        search_games = 2
        simulations = 2
        variants.graph = { encoder = "coins", blocks = 0 }
        variants.convolutional = { encoder = "chains", blocks = 0 }

        [imitation]
        board = "2x2"
        games = 50
        epochs = 1
        network = { architecture = "tower", encoder = "planes", blocks = 0 }
        cpu_seconds = [0.1]
        selfplay = {}
        match_games = 2
        simulations = 2
    """)
    command("dots_and_boxes", "", "config.toml", "results.json")
    results = json.loads(Path("results.json").read_text())
    assert results["solver"]["3.13"]["agrees"]
    assert results["networks"]["head to head"]["2x2"]["games"] == 2
    assert results["imitation"]["self-play"][0]["search"]["games"] == 2
    assert results["pretrained"]["easy, 2 simulations"]["games"] == 2


@slow
def test_go():
    games = (f"(;SZ[5];B[{a}{b}];W[{c}e])" for a in "abcde" for b in "abcd" for c in "abcde")
    Path("games.sgf").write_text("".join(games))
    azero.import_data("games.sgf", "data")
    Path("config.toml").write_text("""
        seed = 0

        [table]
        dataset = "data"
        runs = "table"
        fits = "fits.jsonl"
        test_positions = 4
        at_once = 1
        pairs = [["frozen", "stones"]]
        rows.stones = { seeds = 1, samples = 16, settings.network.encoder = "stones" }
        rows.frozen = { after = "stones", seeds = 1, samples = 8, settings.learner.frozen = [""] }
        settings.network.blocks = 0
        settings.learner = { batch_size = 8, optimizer = "sgd", average_steps = 1 }

        [hybrid]
        game = "go(board_size=3)"
        cpu_seconds = [0.1]
        simulations = 0
        games = 2
        ladder = ["random"]
        settings = { network.blocks = 0, learner.optimizer = "sgd" }

        [from_nothing]
        game = "go(board_size=3)"
        run = "run"
        opponent = "random"
        search = "sims=0"
        points = [[0, 2], [100, 4]]
        title = ""
        plot = "curve.png"

        [scoring]
        archives = ["games.tar"]
        games = 1

        [judging]
        archives = ["won.tar"]
        model = "pretrained"
        moves = 0
        points = 5

        [strength]
        matches = [["go(board_size=3)", "random", "random", 2]]
    """)
    with tarfile.open("won.tar", "w") as archive:
        for komi in range(50, 110):  # each falls in a split of its own
            Path("won.sgf").write_text(f"(;KM[{komi}]RE[W+{komi}];B[dd];W[pp];B[aa])")
            archive.add("won.sgf")
    Path("counted.sgf").write_text("(;SZ[5]KM[0.5]RU[Japanese]RE[B+23.5];B[cc];W[];B[])")
    with tarfile.open("games.tar", "w") as archive:
        archive.add("counted.sgf")
    tiny = {"network.blocks": 0, "learner.optimizer": "sgd", "learner.batch_size": 8}
    azero.train("go(board_size=3)", "run", steps=1, workers=0, settings=tiny)
    command("go", "", "config.toml", "results.json")
    results = json.loads(Path("results.json").read_text())
    untrained, trained = results["from_nothing"]["curve"]
    assert untrained["selfplay_games"] == 0 < trained["selfplay_games"]
    assert (untrained["games"], trained["games"], Path("curve.png").exists()) == (2, 4, True)
    assert results["scoring"]["same_score"] == 1
    assert results["judging"]["right"] == results["judging"]["games"] > 0
    assert [row["games"] for row in results["strength"].values()] == [2]
    first, second = map(json.loads, Path("fits.jsonl").read_text().splitlines())
    assert (first["samples"], second["samples"]) == (16, 8)
    assert first["policy_loss"] == second["policy_loss"]
    assert results["table"]["frozen - stones"]["by_seed"] == [0]
    assert set(results["hybrid"]["elo"]) == {"random", "1", "untrained"}


OPERA = (  # Morphy's game, up to his mate in two
    "1. e4 e5 Nf3 d6 d4 Bg4 dxe5 Bxf3 Qxf3 dxe5 Bc4 Nf6 Qb3 Qe7 Nc3 c6 Bg5 b5 Nxb5 cxb5 "
    "Bxb5+ Nbd7 O-O-O Rd8 Rxd7 Rxd7 Rd1 Qe6 Bxd7+ Nxd7 Qb8+"
)


def test_the_sacrifices_of_the_opera_game():
    Path("game.pgn").write_text(f"{OPERA} Nxb8 Rd8# 1-0")
    azero.import_data("game.pgn", "games")
    (record,) = records_in("games")
    moves = winners_moves(record, set())
    found = sacrifices(moves)
    assert [state.action_to_string(move) for state, move in found] == ["Rxd7", "Qb8+"]
    state, move = found[-1]
    assert list(map(state.child(move).action_to_string, acceptance(state, move))) == ["Nxb8"]
    assert not winners_moves(record, {str(state).split()[0]})
    assert blows(moves) == moves[-1:]  # the mate, with a queen and more given up
    assert not blows(moves[:-1])


@needs("stockfish")
def test_a_chess_puzzle_has_the_one_move_that_wins():
    Path("game.pgn").write_text(f"{OPERA} *")
    azero.import_data("game.pgn", "games")
    last_only = {"per_game": 1, "keep_moves": True, "random_share": 0}
    azero.label_data("games", "stockfish:depth=12,lines=2", "labels", **last_only)
    ((state, move),) = puzzles(records_in("labels"))
    assert state.action_to_string(move) == "Qb8+"


@slow
def test_chess():
    azero.generate_data("chess", "random", "data", games=30, stage=(0.1, 0.1))
    random_model(load_game("chess"), blocks=0).save("model.safetensors")
    tiny = 'network.blocks = 0, learner.optimizer = "sgd", learner.batch_size = 8'
    fits = f"""
        dataset = "data"
        test = "data"
        runs = "fits"
        fits = "fits.jsonl"
        test_positions = 4
        at_once = 1
        games = 2
        pairs = [["moves", "planes"]]
        settings = {{ {tiny} }}
        rows.planes = {{ seeds = 1, samples = 8, settings.network.encoder = "planes" }}
        rows.moves = {{ seeds = 1, samples = 8, settings.network.encoder = "graph" }}
    """
    Path("games.pgn.gz").write_bytes(gzip.compress(b"1. e4 e5 2. Nf3 1-0\n"))
    search = "model.safetensors:sims=2"
    Path("config.toml").write_text(f"""
        seed = 0
        importing = {{ source = "games.pgn.gz", games = 600, shares = [1] }}
        clock = {{ model = "random", games = 1, seconds = 60, increment = 1 }}
        teachers = {{ test = "data", positions = 2, judge = "{search}", teachers = ["{search}"] }}
        style = {{ dataset = "data", model = "model.safetensors", settings = {{ {tiny} }} }}

        [strength]
        model = "model.safetensors"
        opponent = "random"
        matches = 1
        simulations = 1
        games = 2

        [endings]
        model = "model.safetensors"
        opponent = "random"
        simulations = 1
        pieces = ["R"]
        games = 2

        [table]
        {fits}
        cpu_seconds = 0
        simulations = 0

        [trunks]
        {fits}
        bench_seconds = 0.1
        move_seconds = 0

        [features]
        {fits}
        encoders = ["no-checks"]
        samples = 8
        simulations = 0

        [going_on]
        runs = "runs"
        test = "data"
        simulations = 0
        games = 2
        rows.tiny = {{ init = "model.safetensors", cpu_minutes = [0, 0.002] }}
        settings = {{ {tiny}, selfplay.max_moves = 4, evaluation.share = 0 }}

        [selfplay]
        cpu_seconds = 0.1
        simulations = 0
        games = 2
        settings = {{ {tiny}, selfplay.max_moves = 4 }}
    """)
    command("chess", "", "config.toml", "results.json")
    results = json.loads(Path("results.json").read_text())
    last, first = (results["table"][key]["moves"] for key in ("equal samples", "equal time"))
    assert (first["seeds"][0]["samples"], last["seeds"][0]["samples"]) == (0, 8)
    assert results["trunks"]["planes"]["elo"][0] == 0 < results["trunks"]["planes"]["speed"]
    assert results["style"]["before"]["positions"] == results["style"]["after"]["positions"] > 0
    assert results["selfplay"]["match"]["games"] == results["strength"]["matches"][0]["games"] == 2
    assert results["endings"]["R"]["mates"] <= results["endings"]["R"]["games"] == 2
    assert results["teachers"][search]["same move"] == 1
    assert results["teachers"][search]["value_mse"] == 0
    assert results["features"]["twice the search"]["match"]["score"] == 0.5  # of no simulations
    assert results["features"]["no-checks"]["match"]["games"] == 2
    start, _ = results["going_on"]["tiny"]
    assert (start["games"], start["match"]["score"]) == (0, 0.5)
    assert results["importing"].keys() == {"1", "0.01"}
    assert results["clock"]["lost on time"] == 0 < results["clock"]["moves"]
