"""Importing PGN, against python-chess."""

import dataclasses
import gzip
import io
import zipfile
from pathlib import Path

import chess
import chess.pgn
import numpy as np
import pytest

import azero
from azero.data.filters import Filter
from azero.data.sources import zstd
from azero.learning.samples import encode, taught_states
from azero.plugins.registry import load_game
from azero.rules.formats import read_here
from azero_games.chess.epd import read_epd, read_positions
from azero_games.chess.pgn_passages import read_pgn
from azero_games.chess.pgn_syntax import MAX_GAME
from support.runs import records_in

CHESS = load_game("chess")
MOVES = "1. e4 e5 2. Nf3 Nc6 3. Bc4 Bc5 4. O-O Nf6"
GAME = f'[Event "?"]\n[White "Weiß"]\n[Black "Noir"]\n[Result "1-0"]\n\n{MOVES} 1-0\n\n'


def read(text):
    return list(read_here(read_pgn, io.BytesIO(text if isinstance(text, bytes) else text.encode())))


def final_fen(record):
    return str(taught_states(record, CHESS)[1])


CLEAN = read(GAME)[0]


def test_a_game_teaches_its_moves_and_its_result():
    board = chess.pgn.read_game(io.StringIO(GAME)).end().board()
    assert final_fen(CLEAN.record) == board.fen()
    assert (CLEAN.moves, CLEAN.names) == (8, ("Noir", "Weiß"))
    assert CLEAN.record.targets.items.tolist() == CLEAN.record.actions.tolist()
    (samples,) = encode([CLEAN.record], CHESS, CHESS.encoder(), 1)
    assert samples.value.tolist() == [1, -1] * 4


@pytest.mark.parametrize(
    "saved",
    [
        *(GAME.encode(code) for code in ("utf-8-sig", "cp1252", "utf-16", "utf-16-be")),
        *(GAME.replace("\n", end) for end in ("\r\n", "\r", " ", "\n\n")),
        GAME.replace(". ", "."),
        GAME.replace("O-O", "0-0").replace("e5", "e5!? 1... $14 += N"),
        GAME.replace("O-O", "O\N{EN DASH}O").replace("Nf3", "♘f3").replace("1-0", "1\N{EN DASH}0"),
        GAME.replace(" e5", "\xa0e5").encode("cp1252"),
        GAME.replace("e5", '{ 1-0 ( [Event "x"]\n; d4\n} e5 ; d5 {\n% c5\n'),
        GAME.replace("e5", "e5 (1... c5 {)} (1... -- 2. d4 0-1) 2. Nf3)"),
        GAME.replace("e5", "e5" + "(" * 50_000 + ")" * 50_000),
        GAME.replace(MOVES, "e2e4 e7-e5 Ng1f3 b8c6 Bf1-c4 Bc5 e1g1 Ngf6"),
        GAME.replace('"?"', '"a "quoted" cup \\"'),
        GAME.replace(" 1-0\n", "\n"),
        GAME.replace("e4", "\u04354").replace("O-O", "\u041e\u2011\u041e"),
        GAME.replace("Nf3", "Nf3N±").replace("Nc6", "Nc6!N"),
        GAME.replace('"Noir"', "“Noir”").replace("[Result", '[Opening-Name "e4 line"]\n[Result'),
        f"{GAME}Here is a game :( with the e4 lines [sic]\n",
        GAME.replace("[Result", f'[FEN "{chess.STARTING_FEN}"]\n[Result'),
        f"Games of the club, printed on Sunday\n{GAME}\x1a",
    ],
    ids=range(24),
)
def test_files_as_people_save_them_read_like_clean_ones(saved):
    games = read(saved * 2 if isinstance(saved, str) else saved)
    assert len(games) == 1 + isinstance(saved, str)
    for game in games:
        assert game.record.to_json([]) == CLEAN.record.to_json([])
        assert game.names == CLEAN.names


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("Nc6", "--", "Black's move 2: it is a null move"),
        ("Nc6", "Nd4", "Black's move 2: 'Nd4' is not a legal move here"),
        ("Nf3", "Sf3", "White's move 2: 'Sf3' is not a legal move here"),
        ("Nf6", "Nf", "Black's move 4: 'Nf' is not a legal move here"),
        ("Nf6", "Ne7", "Black's move 4: 'Ne7' is ambiguous: write Nce7 or Nge7"),
        ("[Result", '[Variant "Crazyhouse"]\n[Result', "it is of the variant 'Crazyhouse'"),
        ("[Result", '[FEN "8/8 w - -"]\n[Result', "bad FEN"),
        ("Nf6", "Nf9", "'Nf9' is not a legal move"),
        ("Nf6", "PxP", "'PxP' is not a legal move"),
        ("3. Bc4 Bc5 4. O-O", "4. a3", "move number 4 is out of step"),
        ("3. Bc4", "[ 3. a3 a6 ] 3. Bc4", "is no tag"),
        ("[Result", "[Variant Atomic]\n[Result", "variant 'Atomic'"),
        ("[Result", '[a"' * 100_000 + "\n[Result", "'[a"),
        ("Nc6", "Nc6 {", "a comment is never closed"),
        ("Nc6", "Nc6 (", "a variation is never closed"),
        ("Nc6", "Nc6 )", "a ) closes no variation"),
        ("Nc6", "Nc6 {" + "x" * 3 * MAX_GAME + "}", "over the limit of 1,000,000 characters"),
        (MOVES, "Nf3 Nf6 Ng1 Ng8 " * 2501, "over the limit of 10,000 moves"),
    ],
    ids=range(18),
)
@pytest.mark.parametrize("gap", ["\n\n", "\n"])
def test_a_bad_game_is_named_and_harms_no_other(old, new, reason, gap):
    bad, last = GAME.replace(old, new), GAME.replace("e5", "e5 {fine}")
    first, bad, last = read((GAME + bad + last).replace("\n\n", gap))
    assert reason in bad
    assert (first.moves, last.moves) == (8, 8)


def test_games_without_tags_or_line_ends():
    games = read("1. e4 e5 1-0\n\nsad :(\n1. d4 0-1\nc2c4 c7c5 g1f3 *")
    assert [game.moves for game in games] == [2, 1, 3]
    line = GAME.replace("\n", " ").replace("e5", "e5 {" + "x" * 9999 + "}")
    assert [game.moves for game in read(line * 250)] == [8] * 250


@pytest.mark.parametrize(
    "text",
    [
        '[Event "First"]\n\n1. d4 d5 2. c4 { no result }\n\n\n1. e4 c5\n',
        "1. d4\n\n1.e4 c5\n\n{Third} 1. c4 e5 2. g3 *",
        "1. e4 {good}\n\n1... e5\n\n2. Nf3 1-0\n\n1. d4",
    ],
)
def test_games_without_results_are_parted_as_python_chess_does(text):
    file = io.StringIO(text.replace("}\n\n1...", "} 1...").replace("\n\n2.", " 2."))
    games = iter(lambda: chess.pgn.read_game(file), None)
    assert [game.moves for game in read(text)] == [game.end().ply() for game in games]


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "cp1251", "cp949"])
def test_no_move_is_lost_among_comments_in_another_script(codec):
    for length in range(1, 200, 7):
        comment = ("Лучше было ИГРАТЬ иначе " * 9)[:length]
        (game,) = read(f'[Event "{comment}"]\n1. e4 {{{comment}\n{comment}}} e5 *'.encode(codec))
        assert game.moves == 2


def test_joined_files_keep_their_own_charsets():
    games = read(GAME.encode("cp1252") + GAME.encode("utf-8-sig") + GAME.encode("cp1252"))
    assert [game.names for game in games] == [CLEAN.names] * 3


@pytest.mark.parametrize("before", ["", GAME])
@pytest.mark.parametrize("end", ["", "\n"])
def test_a_game_is_never_whole_wherever_its_file_is_cut(before, end):
    for length in range(len('[Event "'), len(GAME.rstrip())):
        *whole, cut = read(before + GAME[:length] + end)
        assert (len(whole), type(cut)) == (bool(before), str), GAME[:length]
    assert cut == "the file ends in the middle of it"


def test_a_last_game_without_its_result_is_whole_by_its_mate_or_its_count():
    mate = '[Result "0-1"]\n1. f3 e5 2. g4 Qh4#'
    counted = '[Result "1-0"]\n[PlyCount "2"]\n1. e4 e5'
    assert [read(GAME + text)[1].moves for text in (mate, counted)] == [4, 2]
    assert "ends in the middle" in read(counted.replace("1-0", "*").replace('"2"', '"3"'))[0]


def test_a_double_forfeit():
    (game,) = read(GAME.replace("4. O-O Nf6 ", "").replace("1-0", "0-0"))
    assert (game.moves, game.record.returns) == (6, None)


@pytest.mark.parametrize(
    ("tags", "ending", "returns"),
    [
        ("", "0-1", (1, -1)),
        ("", "½-½", (0, 0)),
        ("", "*", None),
        ('[Result "1-0"]', "0-1", None),
        ('[Termination "Time forfeit"]', "1-0", None),
        ('[Termination "illegal move"]', "1-0", None),
        ('[Termination "stalled connection"]', "1-0", None),
        ('[Termination "Ann won on time"]', "1-0", None),
        ('[Termination "TimeLord won by resignation"]', "1-0", (-1, 1)),
        ('[Termination "adjudication"]', "1-0", (-1, 1)),
        ("", "{Black forfeits on time} 1-0", None),
        ("", "{Black disconnects} 1-0", None),
        ("", "{Black resigns, short of time} 1-0", (-1, 1)),
    ],
)
def test_results(tags, ending, returns):
    assert read(f"{tags} 1. e4 {ending}")[0].record.returns == returns


@pytest.mark.parametrize("stated", ["", "*", "1-0"])
@pytest.mark.parametrize(
    ("fen", "moves"),
    [
        (chess.STARTING_FEN, "1. f3 e5 2. g4 Qh4#"),
        ("6k1/5ppp/8/8/8/8/8/R3K3 w - - 99 80", "80. Ra8"),
        ("7k/8/5K2/8/8/8/8/6Q1 w - - 0 1", "1. Qg6"),
        ("4k3/8/8/8/8/8/3r4/2B1K3 w - - 0 80", "80. Bxd2"),
    ],
)
def test_a_game_that_is_over_on_the_board_has_that_result(fen, moves, stated):
    text = f'[FEN "{fen}"]\n\n{moves} {stated}'
    winner = chess.pgn.read_game(io.StringIO(text)).end().board().outcome().winner
    assert read(text)[0].record.returns == {True: (-1, 1), False: (1, -1), None: (0, 0)}[winner]


@pytest.mark.parametrize(
    ("ending", "returns", "termination", "taught"),
    [
        ("resigned", (-1, 1), "normal", True),
        ("cut off", None, "unterminated", False),
        ("forfeit: the engine timed out", (-1, 1), "time forfeit", False),
        ("forfeit: the engine died", (-1, 1), "abandoned", False),
        ("forfeit: the engine played the illegal move '}e9'", (-1, 1), "rules infraction", False),
    ],
)
def test_a_termination_is_written_in_the_standards_words(ending, returns, termination, taught):
    record = dataclasses.replace(CLEAN.record, ending=ending, returns=returns)
    game = chess.pgn.read_game(io.StringIO(text := CHESS.write_record(record, ["b", "w"])))
    assert (game.headers["Termination"], game.end().ply()) == (termination, 8)
    assert ending.replace("}", "") in " ".join(text.split())
    assert read(text)[0].record.returns == (returns if taught else None)


@pytest.mark.parametrize(
    ("fen", "moves", "targets"),
    [
        (chess.STARTING_FEN, "Nf3 Nf6 Ng1 Ng8 " * 3 + "e4", 13),
        ("4k3/8/8/8/8/8/P7/R3K3 w - - 99 80", "Rb1 Kd7 Rc1 Kd6", 4),
        ("4k3/8/8/8/8/8/3r4/2B1K3 w - - 0 80", "Bxd2 Kd7 Bg5 Kc6", 1),  # nobody can mate now
    ],
)
def test_a_game_goes_on_past_an_unclaimed_draw_and_is_written_back(fen, moves, targets):
    text = f'[FEN "{fen}"]\n\n{moves} *'
    record, board = read(text)[0].record, chess.pgn.read_game(io.StringIO(text)).end().board()
    assert final_fen(record).split()[:2] == board.fen().split()[:2]
    assert len(next(encode([record], CHESS, CHESS.encoder(), 1)).value) == targets
    written = chess.pgn.read_game(io.StringIO(CHESS.write_record(record, ["b", "w"])))
    assert written.end().board().move_stack == board.move_stack


def test_random_games_from_python_chess_import_whole():
    rng = np.random.default_rng(0)
    for _ in range(10):
        board = chess.Board()
        while (moves := list(board.legal_moves)) and board.ply() < 400:
            board.push(moves[rng.integers(len(moves))])
        (game,) = read(str(chess.pgn.Game.from_board(board)))
        assert (game.moves, final_fen(game.record).split()[0]) == (board.ply(), board.board_fen())


def test_compressed_files_import_and_a_cut_one_is_named(cli):
    data = GAME.encode()
    Path("a.pgn.gz").write_bytes(gzip.compress(data))
    Path("b.pgn.zst").write_bytes(zstd.compress(data) * 2)
    Path("c.pgn.zst").write_bytes(zstd.compress(data)[:-9])
    with zipfile.ZipFile("d.zip", "w") as archive:
        archive.writestr("one.PGN", data)
    result = cli("data", "import", *sorted(Path().glob("[a-d].*")), "--out=set", "--json").json
    assert (result["games"], result["moves"]) == (4, 32)
    assert [(s["file"], s["reason"][:13]) for s in result["skipped"]] == [
        ("c.pgn.zst", "it is damaged")
    ]


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ({"players": ["north"]}, [["e4"], ["d5"], ["c4", "c5"]]),
        ({"players": ["E North"]}, [["e4"], ["d5"], ["c5"]]),
        ({"players": ["Engine North"]}, [["e4"], ["d5"], ["c5"]]),
        ({"players": ["Ernest", "Wanda North"]}, [["c4"]]),
        ({"players": ["South", "north, w"]}, [["e5"], ["d4"], ["c4"]]),
        ({"min_rating": 2000}, [["e4", "e5"]]),
        ({"players": ["North"], "min_rating": 2200}, [["e4"], ["d5"]]),
    ],
)
def test_filters(filters, kept):
    games = [
        ("North,E", "2300", "South", "2000", "e4 e5"),
        ("South", "?", "Éngine Nörth", "2200", "d4 d5"),
        ("North, W.", "1500", "NORTH, Engine", "", "c4 c5"),
        ("Northern", "", "", "", "f4 f5"),
    ]
    form = '[White "{}"]\n[WhiteElo "{}"]\n[Black "{}"]\n[BlackElo "{}"]\n{} *\n'
    Path("games.pgn").write_text("".join(form.format(*game) for game in games))
    result = azero.import_data("games.pgn", "set", **filters)
    taught = [
        [*map(CHESS.format_action, taught_states(record, CHESS)[0], record.targets.items.tolist())]
        for record in records_in("set")
    ]
    assert (sorted(taught), result.filtered) == (sorted(kept), 4 - len(kept))


@pytest.mark.parametrize(
    ("player", "name", "same"),
    [
        ("Ann Bell", "Bell,A", True),
        ("Ann Bell", "Bell, A. C.", True),
        ("Bell, A", "Ann Bell", True),
        ("Ann Bell", "Cole, Ann B", False),
        ("Bell, B", "Bell, Ann", False),
        ("Ann Bell", "A. B.", False),
        ("Ann Bell", "Bell", False),
    ],
)
def test_an_initial_stands_for_one_first_name(player, name, same):
    assert (Filter([player]).misses([name]) == []) == same


def test_a_filter_that_nothing_passes_is_refused(refused):
    Path("games.pgn").write_text(GAME)
    command = "data", "import", "games.pgn", "--out=a"
    assert "none of the 1" in refused(*command, "--min-rating=4000")
    assert "needs a name" in refused(*command, "--player=,")


def test_a_player_of_no_game_is_named_with_the_nearest_one(cli, refused):
    Path("games.pgn").write_text('[White "North"]\n[Black "South"]\ne4 e5 *')
    command = "data", "import", "games.pgn", "--out=a", "--player=Noth"
    assert "Did you mean 'North'" in refused(*command)
    assert "no game has the --player 'Noth'" in cli(*command, "--player=South").err


def test_a_data_set_is_of_one_game():
    Path("a.pgn").write_text(GAME)
    Path("b.sgf").write_text("(;SZ[9];B[cc];W[dd])")
    result = azero.import_data(["a.pgn", "b.sgf"], "set")
    assert [(Path(s.file).name, s.game) for s in result.skipped] == [("b.sgf", 1)]
    assert list(azero.data_info("set").boards) == ["chess"]


def test_an_epd_line_is_the_same_position_to_analyse_as_in_a_suite():
    line = '7k/8/5K2/8/8/8/P7/1R6 w - - bm a3; id "a; b"; hmvc 7; c0 "id lost, fmvn too";'
    (game_tree,), problem = read_positions(io.BytesIO(line.encode())), read_epd(line)
    assert game_tree.title == problem.id == "a; b"
    assert game_tree.nodes[0].start == problem.start == "7k/8/5K2/8/8/8/P7/1R6 w - - 7 1"
