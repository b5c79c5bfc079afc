"""Data sets whose making is cut short: by Ctrl-C, a kill or a full disk."""

import errno
import itertools
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import azero
from azero.data import labelling, pace, store, teaching, writer
from support.boards import dots
from support.runs import TINY_FLAGS, fingerprint

GAMES = 60
POINTS = list(itertools.product("abcde", repeat=2))
RECORDS = [
    "(;SZ[5]RE[B+R];B[{}{}];W[{}{}])".format(*first, *second)
    for first, second in itertools.islice(itertools.permutations(POINTS, 2), GAMES)
]


def importing(out, **options):
    Path("games.sgf").write_text("".join(RECORDS))
    return azero.import_data("games.sgf", out, **options)


def generating(out, **options):
    boards = [dots(1, 2).name]
    return azero.generate_data(dots(2, 2).name, "easy", out, games=GAMES, boards=boards, **options)


def labelling_all(out, **options):
    if not Path("source").exists():
        azero.generate_data("tic_tac_toe", "random", "source", games=GAMES)
    return azero.label_data("source", "mcts:sims=2", out, per_game=1, **options)


def stop_at(games):
    def report(done, *_):
        if done >= games:
            raise KeyboardInterrupt

    return report


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


@pytest.fixture(autouse=True)
def _small_shards(monkeypatch):
    monkeypatch.setattr(writer, "_MOVES_PER_SHARD", 50)


@pytest.mark.parametrize("make", [importing, generating, labelling_all])
def test_the_same_command_finishes_it_as_if_nothing_had_happened(make, cli, refused):
    assert make("data", report=stop_at(5)).interrupted
    info = azero.data_info("data")
    assert (info.finished, 5 <= info.games < GAMES) == (False, True)
    assert "Unfinished" in cli("data", "info", "data").out
    for command in (["fit"], ["data", "export"]):
        assert "is unfinished" in refused(*command, "data", "--out=new")
    assert "is unfinished" in refused("data", "label", "data", "mcts", "--out=new")
    make("data", report=stop_at(30))
    assert make("data").games == make("whole").games == GAMES
    assert azero.data_info("data").finished
    assert files("data") == files("whole")


def test_it_is_used_if_asked(cli):
    labelling_all("data", report=stop_at(20))
    flags = "--unfinished", "--json"
    assert cli("fit", "data", "--out=fit", "--steps=1", *TINY_FLAGS, *flags).json["steps"] == 1
    assert cli("data", "export", "data", "--out=arrays", *flags).json["positions"] > 0


@pytest.mark.parametrize("shards", [0, 3])
def test_a_full_disk_is_named_and_the_same_command_goes_on(monkeypatch, shards):
    save, calls = store.save_games, itertools.count()

    def save_until_full(path, records):
        if next(calls) >= shards:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(path, records)

    with monkeypatch.context() as patch:
        patch.setattr(store, "save_games", save_until_full)
        with pytest.raises(azero.RunError, match="cannot write to data: No space") as error:
            importing("data")
    info = azero.data_info("data")
    assert not info.finished
    assert f"keeps {info.games} games" in str(error.value)
    importing("data")
    importing("whole")
    assert files("data") == files("whole")


@pytest.mark.parametrize(
    ("make", "module", "function"),
    [(generating, teaching, "_Table"), (labelling_all, labelling, "_Labeller")],
)
@pytest.mark.parametrize("seconds", [0.5, 12])
def test_a_kill_loses_at_most_30_seconds(monkeypatch, make, module, function, seconds):
    """On a clock of its own. A copy of the folder is what a kill would leave."""
    make("whole")
    begun, begin, lost = [], getattr(module, function), []

    def slowly(*arguments):
        begun.append(True)
        kept = azero.data_info("data").games if Path("data/dataset.json").exists() else 0
        lost.append((len(begun) - kept) * seconds)
        if len(begun) == GAMES - 5:
            shutil.copytree("data", "killed")
        return begin(*arguments)

    with monkeypatch.context() as patch:
        for timed in (pace, writer):
            patch.setattr(timed, "time", SimpleNamespace(monotonic=lambda: len(begun) * seconds))
        patch.setattr(writer, "_MOVES_PER_SHARD", 25_000)
        patch.setattr(module, function, slowly)
        make("data")
    assert max(lost) <= 15
    assert not azero.data_info("killed").finished
    assert make("killed").splits == azero.data_info("whole").splits


@pytest.mark.parametrize("records", [RECORDS[1:], RECORDS[:9]])
def test_files_that_have_changed_are_refused(refused, records):
    importing("data", report=stop_at(10))
    Path("games.sgf").write_text("".join(records))
    before = fingerprint(Path())
    command = "data", "import", "games.sgf", "--out=data"
    assert "files have changed" in refused(*command)
    assert "other flags" in refused(*command, "--min-rating=1")
    assert fingerprint(Path()) == before
