"""Importing SGF, from files as they are really saved and from archives."""

import gzip
import io
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sgfmill import boards, sgf

import azero
from azero.base import files
from azero.data import sources
from azero.learning.samples import encode, taught_states
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.rules.records import GameRecord
from azero_games.go.board import board_of
from azero_games.go.setup import terms_of
from azero_games.go.sgf_import import read_sgf
from support import ROOT
from support.boards import go
from support.runs import records_in

GAME = "(;GM[1]FF[4]SZ[9]KM[6.5]RE[W+R]PB[{0}];B[cc]C[{0}];W[gg];B[cg]C[{0}](;W[gc])(;W[ee];B[ef]))"
CLEAN = GAME.format("name").encode()
ACTIONS = [56, 24, 20, 60]


def read(text):
    return list(read_sgf(io.BytesIO(text if isinstance(text, bytes) else text.encode())))


def record_of(text):
    ((record, *_),) = read(text)
    return record


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.replace(b"(;GM", b"(\r\nGM"),
        CLEAN.replace(b";W[gc]", b";W[gc]AE[cc]"),
        *(
            GAME.format("表能ソ").encode(charset)
            for charset in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932")
        ),
        GAME.format("乚乗").encode("gbk"),
        GAME.format("功許").encode("big5"),
        GAME.format("René").encode("latin-1"),
        GAME.format("René").replace("FF[4]", "CA[Shift_JIS]").encode("latin-1"),
        GAME.format(r"a \] (;B[aa\]) \\").encode(),
        b"From: a friend\r\n\r\n" + CLEAN.replace(b";", b"\r\n ;") + b"\r\n\x1a",
        CLEAN.replace(b"SZ[9]", b"SiZe[ 9:9 ]").replace(b"B[cc]", b"Black[cc]"),
        CLEAN.replace(b";W[gg];B[cg]", b"(;W[gg](;B[cg]") + b"))",
    ],
)
def test_a_file_reads_alike_however_it_was_saved(data):
    record = record_of(data)
    assert (record.game, record.actions.tolist()) == ("go(board_size=9)", ACTIONS)
    assert (record.returns, record.positions) == ((-1, 1), 4)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize(
    ("charset", "codec", "name"),
    [
        ("Shift_JIS", "cp932", "日本代表"),  # which ends in the byte of a backslash
        ("Shift_JIS", "cp932", "五十嵐①"),
        ("SJIS", "cp932", "評価"),  # with the byte of a ]
        ("Big5", "cp950", "王成功"),
        ("gb2312", "gbk", "周俊勳"),
        ("EUC-KR", "cp949", "이세돌똠"),
        ("ISO-8859-1", "latin-1", "René"),
    ],
)
def test_no_character_swallows_a_property_or_spoils_a_name(stated, charset, codec, name):
    fields = f"PB[{name}]SZ[9]EV[{name}]KM[6.5]GN[{name}]RE[B+R]PW[{name}]AB[ee]"
    (game,) = read(f"(;{f'CA[{charset}]' * stated}{fields};W[cc])".encode(codec))
    assert (game.record.game, game.record.returns) == ("go(board_size=9)", (1, -1))
    assert game.record.start == "komi=6.50 black=E5 white= mover=W"
    assert game.names == (name, name) or not stated


@pytest.mark.parametrize(
    ("codec", "name", "comment"),
    [
        ("gbk", "柯洁", "这是最强的攻击，白棋只能长出。"),  # noqa: RUF001
        ("cp932", "井山裕太", "ここで黒が打つと、白は苦しくなります。"),
        ("cp949", "이세돌", "흑이 여기에 두면 백은 어려워집니다."),
        ("cp1251", "Илья Шикшин", "Сильный ход, после которого белым трудно."),
        ("cp1252", "Jürgen Müller", "Ein schöner Zug für Weiß."),
    ],
)
def test_names_are_read_in_a_charset_that_is_not_declared(codec, name, comment):
    (game,) = read(f"(;SZ[9]PB[{name}];B[cc]C[{comment}])".encode(codec))
    assert game.names[0] == name


@pytest.mark.parametrize(
    "name",
    [
        "João",
        "René",
        "Núñez",
        "Søren",
        "Åsa Öström",
        "Conceição",
        "Þór",
        "Zoë",
        "Weiß",
        "Jääskeläinen",
        "Émile Noël",
    ],
)
def test_a_lone_name_without_a_charset_is_in_latin_1(name):
    (game,) = read(f"(;GM[1]SZ[9]PB[{name}]PW[guest];B[cc];W[gg])".encode("latin-1"))
    assert game.names[0] == name


def test_each_game_of_a_collection_has_its_own_charset():
    names = {"GB2312": "古力", "Shift_JIS": "山下", "UTF-8": "René", "ISO-8859-2": "Łukasz"}
    data = b"".join(f"(;SZ[9]CA[{ca}]PB[{name}];B[cc])".encode(ca) for ca, name in names.items())
    assert [game.names[0] for game in read(data)] == list(names.values())


@pytest.mark.parametrize(
    ("codec", "komi", "result"),
    [
        ("utf-8", "7.5", "黑中盘胜"),
        ("gbk", "7.5", "黑中盘胜"),
        ("gbk", "黑贴3又3/4子", "黑胜1/4子"),
        ("big5", "7.5", "黑中盤勝"),
        ("cp932", "黒7目半", "157手完, 黒中押し勝ち"),
        ("cp949", "7집반", "흑 불계승"),
    ],
)
def test_a_record_in_words_needs_no_declared_charset(codec, komi, result):
    record = record_of(f"(\r\nKO[{komi}]\r\nRE[{result}]\r\n;B[qd];W[dd])".encode(codec))
    assert (record.start.split()[0], record.returns) == ("komi=7.50", (1, -1))


@pytest.mark.parametrize(
    ("text", "komi"),
    [
        ("KM[650]", 6.5),
        ("KM[375]", 7.5),
        ("KM[100.00]", 100),
        ("KM[750.0]", 7.5),
        ("KM[3.75]", 7.5),
        ("KM[6,5]", 6.5),
        ("KM[-59.5]", -59.5),
        ("KM[0.500000]", 0.5),
        ("KM[50]", 50),
        ("AP[GNU Go:3.8]AP[foxwq]RU[Japanese]KM[50]", 0.5),
        ("AP[foxwq]RU[Japanese]KM[-50]", -0.5),
        ("AP[foxwq]RU[Chinese]KM[50]", 1),
        ("AP[foxwq]RU[Chinese]KM[350]", 7),
        ("AP[foxwq]RU[Chinese]KM[375]", 7.5),
        ("AP[foxwq]RU[Chinese]KM[7.5]", 7.5),
        ("KO[3.75]", 7.5),
        ("KO[六目半]", 6.5),
        ("KO[逆コミ5目]", -5),
        ("KM[3.5子]", 7),
        ("KM[5.5]KO[1]", 5.5),
        ("KM[]", 0),
        ("", 0),
    ],
)
def test_odd_komi(text, komi):
    record = record_of(f"(;{text}RE[B+1];B[aa])")
    assert (record.game, record.returns) == ("go", (1, -1))
    assert terms_of(go(19).initial_state(record.start)).komi == komi


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("RE[B+2.50]", 1),
        ("RE[W+Resign]", -1),
        ("RE[w+]", -1),
        ("RE[B+3.5目]", 1),
        ("RE[W+2 {the later moves are not known}]", -1),
        ("RE[白胜3.5目]", -1),
        ("RE[共215手 黑棋胜一又四分之三子]", 1),
        ("RE[白洪淅执黑中盘胜]", 1),
        ("RE[白中盘负]", 1),
        ("RE[白半目勝ち]", -1),
        ("RE[백 2.5집승]", -1),
        ("RE[White wins by resignation]", -1),
        ("RE[Black resigns]", -1),
        ("RE[和棋]", 0),
        ("RE[持碁]", 0),
        ("RE[黑超时胜]", None),
        ("RE[黑胜(白超时)]", None),
        ("RE[白時間切れ勝ち]", None),
        ("RE[흑 반칙승]", None),
        ("RE[無勝負]", None),
        ("RE[Black wins on time]", None),
        ("RE[0]", 0),
        ("RE[B+Time]", None),
        ("RE[W+F]", None),
        ("RE[?]", None),
        ("", None),
        ("KM[nan]RE[B+R]", None),
    ],
)
def test_a_game_without_a_usable_result_still_teaches_the_policy(text, value):
    record, game = record_of(f"(;{text};B[aa];W[bb])"), go(19)
    samples = next(encode([record], game, game.encoder("rich"), 1))
    assert samples.policy.sum() == 2
    assert np.array_equal(samples.value, [np.nan] * 2 if value is None else [value, -value], True)
    assert np.isnan(samples.margin).all()


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("HA[2]AB[dp][pd];W[dd]", 1),
        ("HA[2];AB[dp];AB[pd][aa];AE[aa];W[dd]", 1),
        ("HA[2];W[dd]", 1),
        ("HA[2];B[dp];B[pd];W[dd]", 3),
        ("HA[2];B[dp];W[];B[pd];W[dd]", 4),
    ],
)
def test_handicap_stones_are_neither_targets_nor_recent_moves(text, written):
    ((record, moves, *_),) = read(f"(;{text})")
    assert (record.start, moves) == ("komi=2.00 black=D4,Q16 white= mover=W", written)
    encoder = go(19).encoder("rich")
    (planes,) = encoder.inputs(next(encode([record], go(19), encoder, 1)).positions)
    assert planes[..., 1].sum() == 2
    assert not planes[..., [8, 9, 10, 11, 12, 22]].any()


def test_play_goes_on_out_of_turn_after_two_passes_and_through_a_repetition():
    moves = (
        "B[ba];W[ca];B[ab];W[db];B[bc];W[cc];B[ee];W[bb];B[cb];W[bb];B[];W[tt];B[ae];B[be];W[ce]"
    )
    ((record, written, *_),) = read(f"(;SZ[5];{moves})")
    assert written == 15 == len(record.actions) - 1
    assert np.flatnonzero(record.targets.lengths == 0).tolist() == [9, 13]
    states, last = taught_states(record, go(5))
    for state, action in zip(states, record.targets.items, strict=True):
        assert action in go(5).legal_actions(state)
    board = boards.Board(5)
    for node in sgf.Sgf_game.from_string(f"(;SZ[5];{moves})").get_main_sequence()[1:]:
        if (move := node.get_move())[1]:
            board.play(*move[1], move[0])
    assert [[[None, "b", "w"][stone] for stone in row] for row in board_of(last)] == board.board


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("(;SZ[21];B[aa])", "SZ[21]"),
        ("(;SZ[9:13];B[aa])", "SZ[9:13]"),
        ("(;GM[2];B[aa])", "not Go"),
        ("(;SZ[9];B[aa];W[jj])", "move 2, W[jj], is off the board"),
        ("(;SZ[9];B[aa];W[aa])", "move 2, W A9, is suicide or is on a stone"),
        ("(;SZ[9]AB[ab][ba];W[aa])", "move 1, W A9, is suicide"),
        ("(;SZ[9]AB[ab][ba]AW[aa];B[cc])", "no liberties"),
        ("(;SZ[9]AB[aa:zz])", "off the board"),
        ("(;SZ[9];B[aa];AW[cc];B[dd])", "after move 1"),
        ("(;SZ[9];[aa])", "without a property"),
        ("(;SZ[9];B[aa]\n;W[b", "cut short"),
        ("(;SZ[9];B[aa];W[bb]", "cut short"),
        ("(;SZ[9];B[aa] oops (;W[bb])(;W[cc]))", "not SGF"),
        ("(;SZ[9]" + ";B[];W[]" * 5001 + ")", "10,000 moves"),
        ("(;SZ[9]C[" + "x" * 2**22 + "])", "over the limit of 4 MB"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_game_is_named_and_stops_no_other(text, reason, capfd):
    first, bad, last = read(CLEAN + b"\n" + text.encode() + b"\n" + CLEAN)
    assert first.record.actions.tolist() == last.record.actions.tolist() == ACTIONS
    assert reason in bad
    assert capfd.readouterr() == ("", "")


def test_what_a_match_saves_imports_as_the_same_games():
    for name in ("go(board_size=5,komi=0.5)", "go(handicap=3,max_game_length=30)"):
        game, rng = load_game(name), np.random.default_rng(0)
        end = game.random_game(rng)
        record = GameRecord.of_moves(name, end.history(), game.value(end))
        again = record_of(game.write_record(record, ["a]\\", "b"]))
        assert (again.actions.tolist(), again.returns) == (end.history(), record.returns)
        last = taught_states(again, load_game(again.game))[1]
        assert np.array_equal(board_of(last), board_of(end))
        assert terms_of(last).komi == terms_of(end).komi


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members, mode="w:gz"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, data in members.items():
            (entry := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def test_folders_archives_and_collections(cli):
    inner = tarred({"x/c.SGF": CLEAN * 2 + b"(;SZ[30])", "../d.sgf": CLEAN, "._d.sgf": b"\0\5"})
    Path("in/deep").mkdir(parents=True)
    Path("in/deep/a.sgf.gz").write_bytes(gzip.compress(CLEAN))
    Path("in/b.zip").write_bytes(zipped({"inner.tgz": inner, "README": b"", "e.sgf": b""}))
    Path("in/cut.tar").write_bytes(tarred({"f.sgf": CLEAN, "g.sgf": CLEAN}, "w")[:1024])
    Path("in/bad.zip").write_bytes(b"PK")
    Path("big.sgf").write_text("(;B[pd];W[dd];B[pp])")
    result = cli("data", "import", "in", "big.sgf", "--out", "data", "--json").json
    assert (result["games"], result["moves"], result["without_result"]) == (6, 23, 1)
    assert [(skipped["file"], skipped["game"]) for skipped in result["skipped"]] == [
        ("in/b.zip/inner.tgz/x/c.SGF", 3),
        ("in/b.zip/e.sgf", None),
        ("in/bad.zip", None),
        ("in/cut.tar", None),
    ]
    assert result["ignored"] == ["in/b.zip/inner.tgz/._d.sgf", "in/b.zip/README"]
    assert azero.data_info("data").game == "go(board_size=9)"
    assert sorted(len(record.actions) for record in records_in("data")) == [3, 4, 4, 4, 4, 4]
    assert not Path("d.sgf").exists()


def test_linked_folders_are_followed_and_a_damaged_header_is_reported():
    for folder in ("in", "elsewhere"):
        Path(folder).mkdir()
    Path("in/more").symlink_to("../elsewhere")
    Path("elsewhere/back").symlink_to("../in")
    data = bytearray(tarred(dict.fromkeys(["a.sgf", "b.sgf", "c.sgf"], CLEAN), "w"))
    data[2048] ^= 1
    Path("elsewhere/bad.tar").write_bytes(data)
    result = azero.import_data("in", "data")
    assert (result.games, [skipped.file for skipped in result.skipped]) == (2, ["in/more/bad.tar"])


def test_limits_on_size_nesting_and_expansion(refused, monkeypatch):
    for module in (files, sources):
        monkeypatch.setattr(module, "MAX_TEXT_BYTES", 2**20)
    nested = CLEAN
    for _ in range(5):
        nested = gzip.compress(nested)
    bomb = {"a.txt": bytes(2**23), "b.sgf": CLEAN}
    for name, data, reason in [
        ("large.sgf", CLEAN + b" " * 2**20, "limit of 1 MB"),
        ("a.sgf.gz.gz.gz.gz.gz", nested, "4 layers"),
        ("bomb.zip", zipped(bomb), "100 times its size"),
        ("bomb.tar.gz", tarred(bomb), "100 times its size"),
        ("game.txt", CLEAN, ".sgf files"),
    ]:
        Path(name).write_bytes(data)
        assert reason in refused("data", "import", name, "--out", "data")
    assert "no file or folder" in refused("data", "import", "absent.sgf", "--out", "data")


def test_the_papers_two_stages(cli, refused):
    azero.match("go(board_size=5)", "random", "random", games=12, save="games.sgf")
    azero.import_data("games.sgf", "data")
    paper = ROOT / "games/azero_games/go/paper.toml"
    small = {
        "network.layers": [[1, 4, 5], [1, 6, 3]],
        "network.channels": 4,
        "learner.batch_size": 8,
    }
    azero.fit("data", "first", config=paper, steps=5, settings=small)
    graph = {"network.encoder": "eleven+graph", "network.blocks": 1, "learner.frozen": ["layers."]}
    azero.fit("data", "second", config=paper, init="first", steps=5, settings=small | graph)
    first, second = (
        Model.load(f"{name}/model.safetensors").weights for name in ("first", "second")
    )
    changed = {
        name.split(".")[0] for name in first if not np.array_equal(first[name], second[name])
    }
    assert "layers" not in changed
    assert "fuse" in changed
    assert second["graph.out.kernel"].any()
    scores = [azero.validate("data", name, split="all") for name in ("first", "second@0")]
    assert scores[0].policy_loss == pytest.approx(scores[1].policy_loss)
    result = cli("validate", "data", "second", "--split=all", "--plot=a.png", "--json").json
    assert [stage["first_move"] for stage in result["stages"]] == list(range(1, 20, 2))
    assert sum(stage["positions"] for stage in result["stages"]) == result["positions"]
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert ".png" in refused("validate", "data", "second", "--plot=a.svg")
    assert "exists" in refused("validate", "data", "second", "--plot=a.png")
    assert "may only grow" in refused("fit", "data", "--init=second", "--set=network.blocks=0")
    assert "Did you mean 'layers.'" in refused(
        "fit", "data", "--init=first", '--set=learner.frozen=["layer."]'
    )
