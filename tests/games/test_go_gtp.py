"""`azero gtp`, with GNU Go as an independent judge of rules and scores."""

import io
import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.frontends.serving.shelf import Shelf
from azero.networks.model import Model
from azero.networks.settings import NetworkSettings
from azero.players.classical import RandomPlayer
from azero.players.engine import find_program
from azero.plugins.registry import load_game
from azero.search import SearchSettings
from azero_games.go.board import vertex
from azero_games.go.gtp.engine import Engine
from azero_games.go.gtp.protocol import serve
from azero_games.go.gtp.timing import Clocks
from azero_games.go.sgf_import import read_sgf
from support.boards import go
from support.models import random_model
from support.processes import needs

KO = "boardsize 5; play b B5; play w C5; play b A4; play w D4; "
KO += "play b B3; play w C3; play w B4; play b C4"


def ask(commands, player="random"):
    """The replies, to commands with semicolons between them."""
    text = commands if isinstance(commands, bytes) else commands.replace("; ", "\n").encode()
    with Engine(player, seed=0) as engine:
        serve(engine.commands(), io.BytesIO(text), out := io.StringIO())
    *replies, rest = out.getvalue().split("\n\n")
    assert rest == ""
    return [reply.strip() for reply in replies]


def gnugo(commands):
    flags = ["--mode=gtp", "--chinese-rules", "--level=1", "--capture-all-dead", "--seed=1"]
    text = commands.replace("; ", "\n") + "\n"
    reply = subprocess.run(
        [find_program("gnugo", ""), *flags], input=text, capture_output=True, text=True
    )
    return [part.strip() for part in reply.stdout.split("\n\n")[:-1]]


def test_the_required_commands_and_the_form_of_lines():
    required = "protocol_version name version known_command list_commands quit boardsize"
    assert {*required.split(), "clear_board", "komi", "play", "genmove"} < set(
        ask("list_commands")[0].split()
    )
    text = b"\xef\xbb\xbf7 protocol_version # why\r\n\n# note\n\tna\x01me\n"
    text += b"8 known_command undo\nquit\nname\n"
    assert ask(text) == ["=7 2", "= azero", "=8 true", "="]


@pytest.mark.parametrize(
    "command",
    [
        *(
            "play w B4",
            "play w C4",
            "play w A5",
            "play b F1",
            "play b A6",
            "play b I1",
            "play x A1",
        ),
        *("play b", "play b A1 A2", "boardsize 20", "boardsize 1", "boardsize five", "boardsize ٣"),
        *(
            "komi nan",
            "komi 1e9",
            "komi 999",
            "genmove",
            "genmove z",
            "fixed_handicap 2",
            "9",
            "\xff",
        ),
        *("set_free_handicap A1 A2", "place_free_handicap 3", "loadsgf absent.sgf", "loadsgf ."),
        *("time_settings -1 0 0", "time_left b x 0", "final_status_list all", "x" * 20_000),
        *("kata-set-rules stone-scoring", "kata-set-rules {", 'kata-set-rules {"hasButton":true}'),
        *(
            "kata-set-rules aga-button",
            "kata-set-rule tax ALL",
            "kata-set-rule komi 3",
            "kgs-rules",
        ),
    ],
    ids=lambda command: command[:20],
)
def test_a_bad_command_fails_and_leaves_the_board_as_it_was(command):
    *_, before, score, reply, after, same = ask(
        f"{KO}; showboard; final_score; {command}; showboard; final_score"
    )
    assert reply.startswith("?")
    assert "\n" not in reply
    assert (before, score) == (after, same)


def test_moves_out_of_turn_after_two_passes_and_undone():
    moves = "play b A1; play b B1; play w pass; play b pass; play w C1; genmove w; play b pass"
    replies = ask(
        f"boardsize 3; showboard; {moves}; {'undo; ' * 2}showboard; {'undo; ' * 6}showboard"
    )
    assert [reply for reply in replies if reply.startswith("?")] == ["? cannot undo"]
    assert " 1 X X O" in replies[11]
    assert replies[-1] == replies[1]


def test_handicap():
    fixed, board, score = ask("boardsize 9; komi 0.5; fixed_handicap 2; showboard; final_score")[2:]
    assert (fixed, board.count("X"), score) == ("= C3 G7", 2, "= B+78.5")
    assert len(set(ask("place_free_handicap 30")[0].split())) == 31
    assert len(set(ask("boardsize 2; place_free_handicap 3")[1].split())) == 4
    replies = ask("set_free_handicap A1 A1; fixed_handicap 10; set_free_handicap A1 T19; undo")
    assert [reply[0] for reply in replies] == ["?", "?", "=", "?"]


def test_loadsgf():
    Path("a.sgf").write_text("(;SZ[3]KM[2]AB[aa];W[cc];B[bb])")
    replies = ask("loadsgf a.sgf 2; showboard; loadsgf a.sgf; undo; showboard")
    assert replies[1] == replies[4] == "= \n 3 X . .\n 2 . . .\n 1 . . O\n   A B C"
    Path("b.sgf").write_text("(;SZ[9]KM[0.5]HA[2]AB[cg][gc])")
    assert ask("loadsgf b.sgf; final_score")[1] == "= B+78.5"
    Path("c.sgf").write_text("(;SZ[3];B[aa];W[bb];B[bb])")
    assert ask("loadsgf c.sgf") == ["? cannot load file: its move 3 is illegal"]


def test_a_saved_handicap_game_keeps_its_komi():
    game = "go(handicap=2,komi=0.5,max_game_length=4)"
    azero.match(game, "random", "random", games=1, save="a.sgf")
    assert ask("loadsgf a.sgf 1; final_score")[1] == f"= B+{361 - 2 - 0.5}"


def test_a_square_of_four_points_is_no_life():
    """Though random games spare it one time in three."""
    stones = "AW[ca:cc][ac:bc][af:if]AB[da:dd][ad:cd][ae:ie]"
    Path("a.sgf").write_text(f"(;SZ[9]KM[0]{stones})")
    assert ask("loadsgf a.sgf; final_status_list dead; final_score")[1:] == [
        "= A7 B7 C7 C8 C9",
        f"= B+{5 * 9 - 4 * 9}",
    ]


def drawn(diagram, komi=0.5):
    """The commands that set up a diagram."""
    rows = diagram.split()
    plays = [
        f"play {'bw'['XO'.index(mark)]} {vertex(point, len(rows))}"
        for point, mark in enumerate("".join(reversed(rows)))
        if mark != "."
    ]
    return "; ".join([f"boardsize {len(rows)}; komi {komi}", *plays])


SEKI = "..OX..... " * 3 + "..OXXXXXX ..OOOOOOO ..OOOOOO. OOOOXXOOO OXXXXOXXX OX.X.O.X."


def test_a_seki_is_listed_and_its_eyes_are_no_territory():
    script = "final_status_list dead; final_status_list seki; final_score"
    dead, seki, area, _, territory = ask(
        f"{drawn(SEKI)}; {script}; kata-set-rules japanese; final_score"
    )[-5:]
    assert (dead, len(seki.split()), area) == ("=", 1 + 14, "= W+3.5")
    assert territory == f"= B+{15 - 13 - 0.5}"


@pytest.mark.parametrize(
    ("rules", "lead", "area_komi"),
    [
        ("Chinese", 81 - 4 - 0.5, 4.5),
        ("AGA", 81 - 3 - 0.5, 3.5),
        ("NZ", 81 - 0.5, 0.5),
        ("Japanese", 77 - 0.5, 3.5),
        ("koSIMPLEscoreTERRITORYtaxSEKIsui0", 77 - 0.5, 3.5),
    ],
)
def test_a_handicap_counts_alike_in_sgf_and_over_gtp(rules, lead, area_komi):
    Path("a.sgf").write_text(f"(;SZ[9]RU[{rules}]KM[0.5]HA[4]AB[cc][gg][cg][gc];W[])")
    given = f"boardsize 9; komi 0.5; kata-set-rules {rules}; fixed_handicap 4; final_score"
    assert ask(given)[-1] == ask("loadsgf a.sgf; final_score")[-1] == f"= B+{lead}"
    (game,) = read_sgf(io.BytesIO(Path("a.sgf").read_bytes()))
    assert game.record.start.startswith(f"komi={area_komi:.2f} ")


def test_territory_counts_prisoners_and_dead_stones():
    walls = "; ".join(f"play b D{n}; play w E{n}" for n in range(1, 10))
    captured = "play w A1; play b A2; play b B1"
    script = (
        f"boardsize 9; komi 6.5; kgs-rules japanese; {walls}; {captured}; play w B7; final_score"
    )
    assert ask(script)[-1] == f"= W+{(36 + 6.5) - (27 - 2 + 2)}"


def test_rules_are_set_in_katagos_words_and_outlast_those_of_a_file():
    Path("a.sgf").write_text("(;SZ[9]RU[Chinese])")
    replies = ask(
        'kata-set-rules {"scoring": "TERRITORY", "tax": "SEKI"}; kata-set-rule ko simple; '
        "loadsgf a.sgf; kata-get-rules; clear_board; kata-get-rules; kgs-rules japanese; "
        "kata-get-rules"
    )
    assert json.loads(replies[3][2:])["whiteHandicapBonus"] == "N"
    assert replies[5] == replies[7]


@pytest.fixture
def passer(monkeypatch):
    """Makes `random` a player that would always pass."""
    monkeypatch.setattr(RandomPlayer, "move", lambda self, state, rng: state.legal_actions()[-1])


def test_it_closes_its_border_before_it_passes(passer):
    diagram = ".....XO.. " * 3 + "XXXXXXO.. .....XO.X .....XO.. .....XO.. ......O.. .....XO.."
    script = f"{drawn(diagram, 7.5)}; play w pass; final_score; genmove b; final_score; genmove b"
    assert ask(script)[-4:] == ["= W+6.5", "= F2", "= B+19.5", "= pass"]


def test_it_makes_two_eyes_before_it_passes(passer):
    diagram = "...XO.... XXXXO.... OOOOO.... ......... OOOOOOOOO XXXXXXXXX" + " ........." * 3
    *_, move, score = ask(f"{drawn(diagram, -6.5)}; play w pass; genmove b; final_score")
    assert (move, score) == ("= B9", f"= B+{(36 + 8) - (45 - 8) + 6.5}")


@pytest.mark.parametrize("command", ["kgs-genmove_cleanup b", "kata-set-rules tt; genmove b"])
def test_a_cleanup_captures_all_before_it_passes(passer, command):
    diagram = ".O.OX.... OOXXX.... XXX.X.O.. ....X.O.. XXXXXXXXX" + " ........." * 4
    *_, move, board = ask(
        f"{drawn(diagram)}; {f'{command}; play w pass; ' * 20}{command}; showboard"
    )
    assert move == "= pass"
    assert "O" not in board
    assert ask(f"{drawn(diagram)}; genmove b")[-1] == "= pass"


def test_a_model_that_has_won_on_territory_does_not_spend_it_on_captures():
    diagram = "...XO.... .O.XO.... " + "...XO.... " * 7
    script = f"{drawn(diagram, -8.5)}; kgs-rules japanese; play w pass; genmove b; final_score"
    assert ask(script, "pretrained")[-2:] == ["= pass", "= B+0.5"]


def report(engine, command, visits=100):
    """The first with that many visits, as a list of each move's fields, and the rest of it."""
    name, *arguments = command.split()
    for line in itertools.islice(engine.commands()[name](*arguments, "interval", "0"), 3000):
        line, _, ownership = line.partition(" ownership ")
        moves = []
        for part in line.split("info ")[1:]:
            fields, _, pv = part.partition(" pv ")
            moves.append(dict(re.findall(r"(\S+) (\S+)", fields), pv=pv.split()))
        if sum(int(move["visits"]) for move in moves) >= visits:
            return moves, np.array(ownership.split(), float)
    raise AssertionError("the analysis has stalled")


@pytest.fixture(scope="module")
def model():
    with Engine("pretrained", 0) as engine:
        yield engine


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    path = tmp_path_factory.mktemp("untrained") / "model.safetensors"
    network = NetworkSettings(encoder="rich", channels=4, blocks=1)
    Model.untrained(go(9), network, SearchSettings(), np.random.default_rng(0)).save(path)
    with Engine(str(path), 0) as engine:
        yield engine


def on(engine, commands):
    serve(engine.commands(), io.BytesIO(commands.replace("; ", "\n").encode()), io.StringIO())
    return engine


def test_analysis_keeps_to_allow_and_avoid(model):
    on(model, "boardsize 9; komi 7.5")
    moves, _ = report(model, "lz-analyze b allow b A1:B2,J9 1 avoid b a1,resign 1 minmoves 9")
    assert {move["move"] for move in moves} == {"A2", "B1", "B2", "J9"}
    moves, _ = report(model, "lz-analyze allow b E5 1 avoid w B2:H8 2", visits=50)
    assert moves[0]["pv"][0] == "E5"
    assert not re.fullmatch("[B-H][2-8]", moves[0]["pv"][1])
    moves, _ = report(model, "lz-analyze w minmoves 70", visits=1)
    assert [int(move["order"]) for move in moves] == list(range(70))
    assert len({move["move"] for move in moves}) == 70
    assert len(report(model, "kata-analyze maxmoves 2", visits=20)[0]) == 2


@pytest.mark.parametrize(("colour", "sign"), [("b", 1), ("w", -1)])
@pytest.mark.parametrize(("size", "trained"), [(9, True), (19, True), (9, False)])
def test_ownership_and_the_lead_are_the_movers_and_start_at_the_top(
    model, untrained, colour, sign, size, trained
):
    engine = model if trained else untrained  # which shows the judge's ownership
    rows = ["X" * 19, "X." * 10] * (size // 2 - 1) + ["X" * 19, "O" * 19, "O." * 10]
    on(engine, drawn(" ".join(row[:size] for row in rows)))
    moves, ownership = report(engine, f"kata-analyze {colour} ownership true", visits=1)
    ownership = sign * ownership.reshape(size, size)
    assert ownership[:-2].mean() > 0.6 > -0.3 > ownership[-2:].mean()
    lead = size * (size - 4) - 0.5
    assert sign * float(moves[0]["scoreLead"]) == pytest.approx(lead, rel=0.35)
    assert re.fullmatch(r"[01]\.\d+", moves[0]["winrate"])


def test_a_move_with_analysis_is_reported_and_played():
    script = "boardsize 9; kata-genmove_analyze w 1 allow w C3 1; showboard; lz-analyze 9 more"
    _, reply, board, error = ask(script, "pretrained")
    assert re.fullmatch(r"=\n(info move C3 .*\n)+play C3", reply)
    assert " 3 . . O" in board
    assert error.startswith("? syntax error")


def test_clocks():
    assert Clocks().allowance(0, 81) == np.inf
    (japanese := Clocks(0, 30, 1)).correct(0, 30, 5)  # five periods are left
    assert japanese.allowance(0, 81) > 25
    for settings in [(60, 0, 0), (0, 10, 5), (5, 3, 1)]:
        clocks = Clocks(*settings)
        for move in range(100):
            seconds = clocks.allowance(1, 200 - 2 * move)
            assert move or seconds > 0.3
            assert seconds < clocks.left[1][0] + settings[1] * (not clocks.left[1][1])
            clocks.spend(1, seconds + 0.05)
        assert min(clocks.left[1]) >= 0
        assert clocks.left[0] == (settings[0], 0)


def test_a_model_follows_the_board_size_and_stops_when_its_time_is_up():
    random_model(go(5), blocks=0).save("m.safetensors")
    replies = ask("boardsize 5; time_settings 0 0 0; genmove b", "m.safetensors:sims=1000000")
    assert re.fullmatch("= ([A-E][1-5]|pass)", replies[-1])


def test_analysis_streams_until_the_next_command():
    random_model(go(5), blocks=0).save("m.safetensors")
    command = [sys.executable, "-m", "azero", "gtp", "m.safetensors", "--name=KataGo"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as engine:
        engine.stdin.write("boardsize 5\n3 lz-analyze b interval 5\n")
        *head, info = (engine.stdout.readline() for _ in range(4))
        engine.stdin.write("\n")
        while engine.stdout.readline().strip():
            pass
        engine.stdin.write("name\nquit\n")
        assert engine.stdout.read() == "= KataGo\n\n= \n\n"
        assert engine.wait() == 0
    assert head == ["= \n", "\n", "=3\n"]
    one = r"info move (\w+) visits \d+ winrate \d+ prior \d+ order \d+ pv \1( [A-E]\d| pass)*\s"
    assert re.fullmatch(f"({one.replace('1', '2')})+", info)


def test_it_plays_a_match_through_the_gtp_client():
    result = azero.match(
        "go(board_size=4)", f"gtp:cmd={sys.executable} -m azero gtp mcts:sims=50", "random", games=2
    )
    assert (result.games, result.forfeits) == (2, [])


@needs("gnugo")
def test_gnugo_agrees_on_fixed_handicaps():
    sizes = [(size, stones) for size in (5, 7, 8, 9, 13, 19) for stones in range(1, 11)]
    script = "; ".join(f"boardsize {size}; fixed_handicap {stones}" for size, stones in sizes)
    for ours, theirs in zip(ask(script), gnugo(script), strict=True):
        assert ours[0] == theirs[0] == "?" or set(ours.split()) == set(theirs.split())


@needs("gnugo")
def test_gnugo_agrees_on_which_moves_are_legal():
    rng = np.random.default_rng(0)
    moves = [f"play {'bw'[n % 2]} {vertex(int(rng.integers(17)), 4)}" for n in range(500)]
    script = "; ".join(f"boardsize 4; {'; '.join(moves[n : n + 100])}" for n in range(0, 500, 100))
    ours, theirs = ([reply[0] for reply in replies] for replies in (ask(script), gnugo(script)))
    assert ours == theirs
    assert 100 < ours.count("?") < 400


@needs("gnugo")
@pytest.mark.parametrize("opening", ["C3", "E5", "G4"])
def test_gnugo_agrees_on_the_score_and_the_dead_stones(opening):
    start = f"boardsize 9; komi 6.5; play b {opening}"
    moves = [reply[2:] for reply in gnugo(start + "; genmove w; genmove b" * 60)[3:]]
    moves = moves[: moves.index("PASS")]  # before the dead stones are captured
    script = "; ".join([start, *(f"play {'wb'[n % 2]} {move}" for n, move in enumerate(moves))])
    ours, theirs = (
        run(f"{script}; final_score; final_status_list dead")[-2:] for run in (ask, gnugo)
    )
    assert ours[0] == theirs[0]
    assert set(ours[1].split()) == set(theirs[1].split())


def test_each_board_gets_the_nearest_shipped_model():
    boards = {
        "board_size=7": 9,
        "board_size=9,komi=6.5": 9,
        "board_size=14": 9,
        "board_size=15": 19,
    }
    for board, size in boards.items():
        assert azero.show_model("pretrained", f"go({board})").game == go(size).name
        assert Shelf([]).models_for(load_game(f"go({board})"))[0].name == f"go/pretrained-{size}"


def test_the_9x9_model_wins_and_ends_its_games_without_search():
    result = azero.match(go(9).name, "pretrained:sims=0", "random", games=10)
    assert (result.wins, result.cut_off) == (10, 0)
