"""Settings, from recipes, files and flags."""

import codecs
import re
import subprocess
import sys
from pathlib import Path

import pytest

from azero.base.durations import parse_duration
from azero.base.settings import parse_overrides
from azero.networks.catalogue import built_in_defaults
from azero.networks.settings import BUILT_IN_KEYS
from azero.plugins.catalogue import game_classes
from azero.training.config import read_values, resolve


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90s", 90),
        ("10m", 600),
        ("1h30m", 5400),
        ("1.5 H", 5400),
        ("2 min", 120),
        ("45", 45),
        (3, 3),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


def test_overrides_beat_the_file_which_beats_the_recipe():
    text = 'game = "go(board_size=9)"\r\n[network]\r\nchannels = 12\r\nblocks = 5\r\n'
    Path("c.toml").write_bytes(codecs.BOM_UTF8 + text.encode())
    overrides = ["network.blocks = 1", "search.algorithm=puct", "stop.time=2m", "play.leaves=4"]
    config = resolve(read_values(Path("c.toml")) | parse_overrides(overrides))
    assert (config.network.channels, config.network.blocks) == (12, 1)
    assert (config.search.algorithm, config.stop.time) == ("puct", 120)
    assert (config.selfplay.opening_moves, config.network.encoder) == (4, "rich")
    assert (config.play.leaves, config.play.algorithm) == (4, "puct")


@pytest.mark.parametrize("game", [*game_classes(), "hex"])
def test_a_saved_config_resolves_to_itself(game):
    config = resolve({"game": game})
    config.save(Path("c.toml"))
    assert resolve(read_values(Path("c.toml"))) == config == resolve({"game": game}, Path("c.toml"))


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--set=search.simulatons=3", "Did you mean 'search.simulations'"),
        ("--set=serch.simulations=3", "Did you mean 'search.simulations'"),
        ("--set=batch_size=3", "Did you mean 'learner.batch_size'"),
        ("--set=learner=3", "is a section"),
        ("--set=seed.x=3", "seed"),
        ("--set=learner.batch_size", "KEY=VALUE"),
        ("--set=learner.batch_size=-4", "learner.batch_size = -4: it must be greater than"),
        ("--set=learner.batch_size=1.5", "valid integer"),
        ("--set=learner.learning_rate=nan", "learner.learning_rate"),
        ("--set=search.algorithm=uct", "unknown search rule 'uct'"),
        ("--set=search.simulations=0", "at least 1"),
        ("--set=network.encoder=plains", "Did you mean 'planes'"),
        ("--set=evaluation.ladder=['rando']", "Did you mean 'random'"),
        ("--set=format=2", "upgrade azero"),
        ("--time=soon", "such as 90s"),
        ("--time=-5", "such as 90s"),
        ("--time=0", "more than 0"),
        ("--steps=0", "at least 1"),
        ("--seed=-1", "seed"),
        ("--workers=-2", "from 0 to"),
        ("--init=nothing.safetensors", "no model file"),
        ("--tiem=1m", "--time"),
    ],
)
def test_bad_settings_are_explained_before_anything_is_written(flag, message, refused):
    assert message in refused("train", "tic_tac_toe", flag)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("game = ", "not valid TOML"),
        ("seed = 1", "names no game"),
        ('game = "kuhn_poker"', "hidden information"),
        ('game = "nim"\nnetwork.architecture = "resnet"', "is flat"),
        (None, "cannot read"),
    ],
)
def test_bad_config_files_are_explained(text, message, refused):
    if text:
        Path("c.toml").write_text(text)
    assert message in refused("train", "c.toml")


def test_the_early_check_knows_every_architectures_keys():
    assert set(BUILT_IN_KEYS) == set(built_in_defaults())


@pytest.mark.parametrize(
    "arguments",
    [
        ["train", "chess", "--set", "network.chanels=8"],
        ["fit", "data", "--set", "learner.lerning_rate=1"],
        ["models", "list"],
    ],
)
def test_quick_answers_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "azero", *arguments]
    reply = subprocess.run(command, capture_output=True, text=True)
    assert "Did you mean" in reply.stderr or "chess/pretrained" in reply.stdout
    assert not re.findall(r"\| +(jax|flax|numba|ray|scipy)$", reply.stderr, re.MULTILINE)
