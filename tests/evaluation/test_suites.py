"""`azero suite` and its files."""

import codecs
import json
from pathlib import Path

import pytest

import azero
from azero.base import files
from azero.evaluation.suites import load_suite
from azero.plugins.registry import load_game
from support.solvers import exact_values

ROWS = [
    {"id": "é-1", "group": "win", "game": "tic_tac_toe", "actions": [0, 3, 1, 4], "good": [2]},
    {"id": 2, "group": "win", "game": "connect_four", "actions": [0, 1] * 3, "good": [0], "x": 1},
    {"id": "c", "group": "wrong", "game": "tic_tac_toe", "actions": [0, 3, 1, 4], "good": [8]},
]
TEXT = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def test_a_report_counts_by_group_and_draws_failures(cli):
    Path("s.jsonl").write_text(TEXT)
    result = cli("suite", "s.jsonl", "alphabeta:depth=1", "--json").json
    assert (result["total"], result["solved"]) == (3, 2)
    assert {group: tally["share"] for group, tally in result["groups"].items()} == {
        "win": 1,
        "wrong": 0,
    }
    answers = [(p["id"], p["action"], p["solved"]) for p in result["positions"]]
    assert answers == [("é-1", 2, True), ("2", 0, True), ("c", 2, False)]
    report = cli("suite", "s.jsonl", "alphabeta:depth=1", "--failures").out
    assert report.startswith(
        "c: FAILED\n  a b c\n1 X X .\n2 O O .\n3 . . .\nX to move\nplayed c1; good: c3\n"
    )


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        ("\n# a note\n" + TEXT.replace("\n", "  \n \t\n")).encode(),
        TEXT.rstrip().encode(),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        TEXT.replace("[2]", "[2.0]").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data):
    Path("clean.jsonl").write_text(TEXT)
    Path("saved.jsonl").write_bytes(data)
    assert azero.suite("saved.jsonl", "random") == azero.suite("clean.jsonl", "random")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": [0, 0]}, "move 2 (action 0) is illegal"),
        ({"actions": [99999]}, "illegal"),
        ({"actions": [0, 3, 1, 4, 2]}, "no player is to move"),
        ({"actions": "0 3"}, '"actions" must be a list'),
        ({"good": [True]}, '"good" must be a list'),
        ({"good": []}, "no good move"),
        ({"good": [0]}, "good move 0 is illegal"),
        ({"game": "tictactoe"}, "Did you mean"),
        ({"game": None}, '"game" must be'),
        ('{"id": ', "one JSON object"),
        ("[" * 100_000, "one JSON object"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_line_is_named(change, message, refused):
    line = change if isinstance(change, str) else json.dumps(ROWS[0] | change)
    Path("s.jsonl").write_text(f"{TEXT}\n{line}\n")
    error = refused("suite", "s.jsonl", "random")
    assert "s.jsonl, line 5: " in error
    assert message in error


def test_missing_empty_and_huge_suites_are_explained(refused, monkeypatch):
    assert "Did you mean 'pons'" in refused("suite", "pon", "random")
    assert "cannot read" in refused("suite", "s.jsonl", "random")
    Path("s.jsonl").write_text("\n")
    assert "no positions" in refused("suite", "s.jsonl", "random")
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 0)
    assert "over the limit" in refused("suite", "s.jsonl", "random")


def test_epd(refused):
    fen = "6k1/5ppp/8/8/8/8/8/R3K3 w - -"
    Path("s.EPD").write_text(f'{fen} id "a; b"; bm Ra8# Ra7; c0 "bm Kd1";\n{fen} 0 1 am Ra8+\n')
    (best, state), (avoid, _) = load_suite("s.EPD")
    assert (best.id, [state.action_to_string(a) for a in best.good]) == ("a; b", ["Ra8#", "Ra7"])
    assert (avoid.id, set(state.legal_actions()) - set(avoid.good)) == ("line-2", {best.good[0]})
    assert [p.solved for p in azero.suite("s.EPD", "alphabeta:depth=1").positions] == [True, False]
    for line, message in [
        (f"{fen} bm Qa8;", "not a legal"),
        (f"{fen} id x;", "neither"),
        ("k w", "expected"),
    ]:
        Path("bad.epd").write_text(line)
        assert message in refused("suite", "bad.epd", "random")


def test_the_tic_tac_toe_suite_is_every_position_solved():
    problems, game = load_suite("tic-tac-toe"), load_game("tic_tac_toe")
    assert len({str(state) for _, state in problems}) == len(problems) == 4520
    for problem, state in problems:
        values = exact_values(game, state)
        assert set(problem.good) == {a for a in values if values[a] == max(values.values())}
    assert azero.suite("tic-tac-toe", "perfect").solved == 4520


def test_the_pons_suite_agrees_with_a_solver_near_the_end():
    problems, game = load_suite("pons"), load_game("connect_four")
    assert (len(problems), len({problem.group for problem, _ in problems})) == (3000, 6)
    late = [(problem, state) for problem, state in problems if len(problem.actions) >= 34]
    assert len(late) > 100
    for problem, state in late:
        values = exact_values(game, state)
        assert set(problem.good) == {a for a in values if values[a] == max(values.values())}


@pytest.mark.parametrize("counters", ["hmvc 99; fmvn 120;", 'fmvn 120; hmvc "99";', "99 120"])
def test_an_epd_positions_move_counters_hold(counters):
    Path("a.epd").write_text(f"7k/8/5K2/8/8/8/P7/1R6 w - - {counters} bm a3 a4;")
    ((_, state),) = load_suite("a.epd")
    assert str(state) == "7k/8/5K2/8/8/8/P7/1R6 w - - 99 120"
