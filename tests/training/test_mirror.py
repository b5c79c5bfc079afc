"""A run's copy in a folder or on S3."""

import re
import shutil
import threading
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.local import LocalFileSystem

import azero
from azero.base.errors import RunError, UserError
from azero.storage.checkpoints import newest_checkpoint
from azero.storage.folder import RunFolder
from azero.storage.mirror import Mirror
from support.processes import wait_until
from support.runs import fingerprint, train_tiny


@pytest.fixture
def s3(monkeypatch, tmp_path):
    """A bucket on a loopback server. The client has its credentials, and looks for no others."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name, value in {
        "AWS_ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    fsspec.filesystem("s3", skip_instance_cache=True).mkdir("bucket")
    yield "s3://bucket/runs/one"
    server.stop()


@pytest.fixture
def folder():
    return "copy"


def contents(run):
    return {path.relative_to(run.path): digest for path, digest in fingerprint(run.path).items()}


def restored(url):
    shutil.rmtree("restored", ignore_errors=True)
    mirror = Mirror(url)
    mirror.look()
    mirror.fetch(RunFolder(Path("restored")))
    return RunFolder(Path("restored"))


@pytest.mark.parametrize("store", ["s3", "folder"])
def test_a_run_resumes_from_its_mirror_alone(store, request):
    url = request.getfixturevalue(store)
    for _ in range(3):
        first = train_tiny("run", mirror=url, settings={"checkpoints.keep": 3})
    assert contents(restored(url)) == contents(RunFolder(Path("run")))  # old checkpoints go too
    shutil.rmtree("run")
    second = azero.train("tic_tac_toe", "elsewhere", steps=5, workers=0, mirror=url)
    assert (second.steps, second.games >= first.games) == (35, True)
    assert contents(restored(url)) == contents(RunFolder(second.run))


def test_the_copy_is_a_valid_run_after_every_upload(run, monkeypatch):
    put, steps = Mirror._put, set()

    def checked(mirror, name, data):
        put(mirror, name, data)
        if mirror.holds_run and (name.startswith("games") or name.endswith(("json", "tensors"))):
            copy = restored("copy")
            checkpoint = newest_checkpoint(copy)
            games = sum(len(azero.load_games(path)) for path in copy.games.glob("*"))
            assert games >= (checkpoint.counters.games if checkpoint else 0)
            steps.add(checkpoint and checkpoint.counters.steps)

    monkeypatch.setattr(Mirror, "_put", checked)
    with Mirror("copy").following(run, 3600):
        pass
    assert steps == {None, 0, 20, 40}


def test_an_outage_delays_the_copy_and_a_lasting_one_is_reported(run, monkeypatch):
    get, failed, mended = Mirror._get, threading.Event(), threading.Event()

    def unreliable(mirror, name):
        if mirror._writer and not mended.is_set():
            failed.set()
            raise ConnectionError("down")
        return get(mirror, name)

    monkeypatch.setattr(Mirror, "_get", unreliable)
    following = Mirror("copy").following(run, 0.05)
    following.__enter__()
    wait_until(failed.is_set)
    mended.set()
    wait_until(Path("copy/model.safetensors").exists)
    mended.clear()
    with pytest.raises(RunError, match=r"down.*run itself is complete"):
        following.__exit__(None, None, None)


def test_a_mirror_is_never_overwritten_by_another_run(run, refused):
    train_tiny("other", mirror="copy")
    Path("papers").mkdir()
    Path("papers/thesis.tex").write_text("mine")
    before = fingerprint(Path())
    command = "train", "tic_tac_toe", "--workers=0", "--out=run"
    assert "mirrors another run" in refused(*command, "--mirror=copy")
    assert "holds files but no run" in refused(*command, "--mirror=papers")
    other = "train", "tic_tac_toe", "--workers=0", "--out=new", "--mirror=copy"
    assert "choose a new --mirror" in refused(*other, "--fork=other")
    assert "the mirror's run has seed" in refused(*other, "--seed=1")
    message = refused(*command, "--mirror=nonesuch://user:secret@host/path")
    assert ("cannot use the mirror" in message, "secret" in message) == (True, False)
    assert fingerprint(Path()) == before


def test_a_head_that_comes_back_cannot_undo_its_successor(run):
    following = Mirror("copy").following(run, 0.05)
    following.__enter__()
    wait_until(Path("copy/model.safetensors").exists)
    azero.train("tic_tac_toe", "successor", steps=30, workers=0, mirror="copy")
    with pytest.raises(RunError, match="taken it over"):
        following.__exit__(None, None, None)
    with pytest.raises(UserError, match="has games that run lacks"):
        azero.train("tic_tac_toe", "run", steps=1, workers=0, mirror="copy")
    with pytest.raises(UserError, match="has games"), Mirror("copy").following(run, 1, True):
        pass  # as after a restart
    assert newest_checkpoint(restored("copy")).counters.steps == 70


def test_a_copy_that_lacks_the_newest_checkpoint_cannot_remove_it(run, refused):
    with Mirror("copy").following(run, 3600):
        pass
    aside, before = run.checkpoint(40).rename("aside"), fingerprint(Path("copy"))
    command = "train", "tic_tac_toe", "--workers=0", "--out=run", "--mirror=copy"
    assert "a newer checkpoint" in refused(*command)
    assert fingerprint(Path("copy")) == before
    (aside.rename(run.checkpoints / "000000040") / "counters.json").write_text("")
    assert azero.train("tic_tac_toe", "run", steps=1, workers=0, mirror="copy").steps == 21


def test_a_restarted_learner_waits_out_an_outage(run):
    Path("store").touch()  # no folder can be made below a file
    with pytest.raises(UserError, match="cannot use"), Mirror("store/copy").following(run, 1):
        pass
    with Mirror("store/copy").following(run, 3600, patient=True):
        Path("store").unlink()
    assert contents(restored("store/copy")) == contents(run)


@pytest.mark.parametrize(
    "login", ["me:xq/zv", "me:xq@zv", "me@corp:xq/z@v#zv", "me:xq?zv", "me:xq zv", "xqzv"]
)
def test_no_part_of_a_password_is_shown(monkeypatch, login):
    def fail(url, **_):
        raise ValueError(f"{url} has the port {re.split('[/?#]', url.split(':')[-1])[0].upper()!r}")

    monkeypatch.setattr(fsspec.core, "url_to_fs", fail)
    with pytest.raises(azero.UserError, match="the mirror sftp://host/run: ") as error:
        Mirror(f"sftp://{login}@host/run?signature=zvxq").look()
    assert not re.search("xq|zv", str(error.value), re.IGNORECASE)


def test_a_url_in_the_wrong_place_keeps_its_password_too(refused):
    message = refused("data", "info", "sftp://me:xq/zv@host/run")
    assert "me:***@host/run is not a data set" in message


@pytest.mark.parametrize("unlisted", ["copy", "games", "state"])
@pytest.mark.parametrize("out", ["run", "new"])
def test_a_failed_listing_is_no_empty_mirror(run, refused, monkeypatch, unlisted, out):
    with Mirror("copy").following(run, 3600):
        pass
    before, ls = fingerprint(Path()), LocalFileSystem.ls

    def unreliable(store, path, **options):
        if path.endswith(unlisted):
            raise OSError("slow down")
        return ls(store, path, **options)

    monkeypatch.setattr(LocalFileSystem, "ls", unreliable)
    command = "train", "tic_tac_toe", "--workers=0", "--steps=1", f"--out={out}", "--mirror=copy"
    assert "slow down" in refused(*command)
    monkeypatch.setattr(LocalFileSystem, "ls", lambda *_, **__: [])
    assert "does not list its files" in refused(*command)
    assert fingerprint(Path()) == before


def test_ratings_are_mirrored_as_they_change(run):
    run.ratings.mkdir()
    with Mirror("copy").following(run, 0.05):
        (run.ratings / "results.jsonl").write_text("one")
        wait_until(Path("copy/ratings/results.jsonl").exists)
        (run.ratings / "results.jsonl").write_text("two")
    assert (restored("copy").ratings / "results.jsonl").read_text() == "two"


@pytest.mark.parametrize("silently", [False, True])
def test_denied_deletes_bring_one_warning(run, monkeypatch, caplog, silently):
    def deny(*_, **__):
        if not silently:
            raise PermissionError

    with Mirror("copy").following(run, 3600):
        pass
    monkeypatch.setattr(LocalFileSystem, "rm", deny)
    for step in (0, 20):
        shutil.rmtree(run.checkpoint(step))
    with Mirror("copy").following(run, 3600):
        pass
    assert caplog.text.count("does not allow deletes") == 1
    assert newest_checkpoint(restored("copy")).counters.steps == 40


def test_a_slow_store_gets_a_checkpoint_though_the_trainer_deletes_them_first(run, monkeypatch):
    put = Mirror._put

    def slow(mirror, name, data):
        if name.startswith("games/"):
            shutil.rmtree(run.checkpoints, ignore_errors=True)
        put(mirror, name, data)

    monkeypatch.setattr(Mirror, "_put", slow)
    with Mirror("copy").following(run, 3600):
        pass
    assert newest_checkpoint(restored("copy")).counters.steps == 40
