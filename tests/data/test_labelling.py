"""`azero data label`."""

import dataclasses
import math
import shutil
from collections import Counter
from pathlib import Path

import chess.engine
import numpy as np
import pytest

import azero
from azero.data.labelling import Labelling, label
from azero.data.store import SPLITS
from azero.learning.samples import taught_states, value_targets
from azero.players.engine import find_program
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero.rules.records import GameRecord
from azero_games.chess.notation import uci
from azero_games.chess.scores import centipawns_of, mate_score, value_of
from support.models import random_model
from support.processes import needs
from support.runs import fingerprint, records_in

CHESS, C4, TEACHER = load_game("chess"), load_game("connect_four"), "mcts:sims=2"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    out = tmp_path_factory.mktemp("source") / "games"
    return azero.generate_data("connect_four", "random", out, games=150).dataset


@pytest.fixture(scope="module")
def labelled(source):
    out = source.with_name("labelled")
    return azero.label_data(source, TEACHER, out, per_game=2, stray_share=0.2).dataset


def contents(dataset):
    return [
        (r.to_json([]), r.targets.items.tolist(), r.policy.tolist(), r.values.tobytes())
        for split in SPLITS
        for r in records_in(dataset, split)
    ]


def test_each_game_gives_one_of_its_own_split(source, labelled):
    kinds = Counter()
    for split in SPLITS:
        for old, new in zip(records_in(source, split), records_in(labelled, split), strict=True):
            kinds[new.ending] += 1
            taught = np.flatnonzero(new.targets.lengths)
            assert len(taught) == 2 or new.ending == "strayed"
            assert np.flatnonzero(~np.isnan(new.values)).tolist() == taught.tolist()
            same = len(new.actions) if new.ending == "finished" else len(new.actions) - 3
            if new.ending != "random play":
                assert new.actions[: max(0, same)].tolist() == old.actions[: max(0, same)].tolist()
    assert [kinds[k] / 150 for k in ("random play", "strayed")] == pytest.approx(
        [0.5, 0.2], abs=0.1
    )


def test_kept_moves_take_the_value_of_the_next_label(source):
    options = {"per_game": 2, "random_share": 0, "keep_moves": True, "games": 10}
    azero.label_data(source, TEACHER, "kept", split="train", **options)
    for old, new in zip(records_in(source, "train"), records_in("kept", "train"), strict=False):
        first, second = np.flatnonzero(~np.isnan(new.values))
        for move in set(range(len(old.actions))) - {first, second}:
            assert new.target(move) == old.target(move)
        expected = [new.values[first]] * (first + 1) + [new.values[second]] * (second - first)
        assert second == len(old.actions) - 1
        assert value_targets(new, 0)[:, 0].tolist() == pytest.approx(expected)


def test_the_played_move_takes_its_share_of_a_label():
    source = azero.generate_data("connect_four", "random", "games", games=10, target="one").dataset
    options = {"per_game": 2, "random_share": 0, "games": 5, "split": "train"}
    azero.label_data(source, TEACHER, "pure", **options)
    azero.label_data(source, TEACHER, "mixed", played_share=0.25, **options)
    for pure, mixed in zip(records_in("pure"), records_in("mixed"), strict=True):
        assert mixed.positions == 2
        for move in np.flatnonzero(pure.targets.lengths):
            expected = Counter({action: 0.75 * p for action, p in pure.target(move).items()})
            expected[pure.actions[move]] += 0.25
            assert mixed.target(move) == pytest.approx(dict(expected), abs=1e-3)


@needs("stockfish")
def test_a_resigned_game_is_played_on_to_the_mate():
    fen = "7k/8/5K2/8/8/8/8/R7 w - - 0 1"
    Path("resigned.pgn").write_text(f'[FEN "{fen}"]\n\n1. Kg6 0-1\n')
    azero.import_data("resigned.pgn", "games")
    azero.label_data("games", "stockfish:depth=4", "out", random_share=0, finish_share=1)
    (record,) = records_in("out")
    assert str(taught_states(record, CHESS)[1]).startswith("R5k1/8/6K1/")  # after Kg8 and Ra8
    assert (record.ending, record.returns, record.positions) == ("finished", (-1, 1), 3)


def test_a_game_is_played_on_for_no_more_than_its_finish_moves():
    Path("short.pgn").write_text("1. e4 e5 *\n")
    azero.import_data("short.pgn", "games")
    shares = {"random_share": 0, "finish_share": 1}
    azero.label_data("games", "mcts:sims=2", "out", finish_moves=3, **shares)
    (record,) = records_in("out")
    assert (len(record.actions), record.positions, record.returns) == (5, 5, None)
    with pytest.raises(azero.UserError, match=r"finish.moves"):
        azero.label_data("games", "mcts:sims=2", "out", **shares)


def test_strays_favour_checks_and_captures():
    fen = "4k3/8/8/8/8/8/8/R3K3 w - - 0 1"  # one check, Ra8, among fifteen moves
    source = GameRecord.of_moves("chess", [CHESS.initial_state(fen).legal_actions()[0]], None)
    source = dataclasses.replace(source, start=fen).imitating([True])
    plans = (Labelling(parse_player("random", CHESS), 1, 0, 1, 0, False, 0, s) for s in range(200))
    moves = [label(None, plan, [source])[0].actions[0] for plan in plans]
    check = CHESS.parse_action(CHESS.initial_state(fen), "Ra8")
    assert moves.count(check) / 200 == pytest.approx(8 / (8 + 14), abs=0.1)


def test_stopping_and_extending_give_the_same_labels(source, labelled):
    def interrupt(done, total):
        raise KeyboardInterrupt

    options = {"per_game": 2, "stray_share": 0.2}
    first = azero.label_data(source, TEACHER, "again", report=interrupt, **options)
    second = azero.label_data(source, TEACHER, "again", games=100, **options)
    third = azero.label_data(source, TEACHER, "again", **options)
    assert first.interrupted
    assert 0 < first.games < 100 <= second.games < third.games == 150
    assert contents("again") == contents(labelled)


def test_the_source_cannot_be_the_output(source, refused):
    assert "another command" in refused("data", "label", source, TEACHER, "--out", source)


def test_validate_reports_games_and_random_play_apart(labelled, cli):
    random_model(C4, blocks=0).save("model.safetensors")
    whole = cli("validate", labelled, "model.safetensors", "--split=all", "--json").json
    parts = whole["origins"].values()
    assert list(whole["origins"]) == ["games", "random play", "strayed"]
    for key in ("top1", "in_target", "value_mse"):
        total = sum(part[key] * part["positions"] for part in parts)
        assert whole[key] == pytest.approx(total / whole["positions"], rel=1e-4)
    states = [(s, r) for r in records_in(labelled) for s in taught_states(r, C4)[0]]
    with parse_player("model.safetensors:sims=0", C4).build(C4) as player:
        guesses = player.choose([state for state, _ in states], [])
    targets = [r.targets.items[r.targets.span(len(s.history()))] for s, r in states]
    hits = [guess in target for guess, target in zip(guesses, targets, strict=True)]
    assert whole["in_target"] == pytest.approx(np.mean(hits), abs=0.03)  # the cache mirrors some
    assert "random play" in cli("validate", labelled, "model.safetensors").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([TEACHER, "--out=done"], "was made with per_game 2, not 8"),
        ([TEACHER, "--out=games"], "use a new --out"),
        (["random", "--out=new"], "gives no values"),
        ([TEACHER, "--out=new", "--stray-share=0.6"], "stray-share"),
        ([TEACHER, "--out=new", "--split=tests"], "Did you mean 'test'"),
    ],
)
def test_mistakes_are_refused_and_change_nothing(source, labelled, refused, arguments, message):
    shutil.copytree(source, "games")
    shutil.copytree(labelled, "done")
    before = fingerprint(Path())
    assert message in refused("data", "label", "games", *arguments)
    assert fingerprint(Path()) == before


def test_centipawns_become_values_by_the_logistic_curve():
    for score in (-700, 0, 35, 300):
        assert value_of(score) == pytest.approx(2 / (1 + math.exp(-0.00368 * score)) - 1)
        assert centipawns_of(value_of(score)) == score
    assert [value_of(mate_score(moves)) for moves in (1, 500, -3)] == [1, 1, -1]


@needs("stockfish")
def test_a_teacher_is_recorded_without_its_unset_options():
    assert parse_player("stockfish:lines=3,depth=6", CHESS).identity == "stockfish:depth=6,lines=3"


@needs("stockfish")
@pytest.mark.parametrize(
    "fen",
    [
        "r1bqkbnr/pppp1ppp/2n5/4p3/3PP3/5N2/PPP2PPP/RNBQKB1R b KQkq - 0 3",
        "6k1/5ppp/8/8/8/8/8/RR4K1 w - - 0 1",  # two equal mates
        "7k/8/5K2/8/8/8/8/6Q1 b - - 0 1",  # one move, into a mate
    ],
)
def test_stockfishs_lines_are_those_that_python_chess_hears(fen):
    state = CHESS.initial_state(fen)
    with parse_player("stockfish:depth=6,lines=3", CHESS).build(CHESS) as teacher:
        (advice,) = teacher.advise([state], [np.random.default_rng(0)])
    with chess.engine.SimpleEngine.popen_uci(find_program("stockfish", "")) as engine:
        limit, options = chess.engine.Limit(depth=6), {"UCI_AnalyseMode": False}
        options = {name: value for name, value in options.items() if name in engine.options}
        lines = engine.analyse(chess.Board(fen), limit, multipv=3, options=options)
    ranked = advice.actions[np.argsort(-advice.policy)].tolist()
    assert [uci(state, action) for action in ranked] == [line["pv"][0].uci() for line in lines]
    assert len(set(advice.policy.astype(np.float16))) == len(lines)
    assert advice.policy.sum() == pytest.approx(1)
    assert advice.value == pytest.approx(
        value_of(lines[0]["score"].relative.score(mate_score=10**5))
    )
