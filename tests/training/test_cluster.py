"""Ray clusters of several nodes, and the launcher's config."""

import os
import subprocess
import sys

import pytest

from support import ROOT

VALIDATE = """
import sys, yaml
from ray.autoscaler._private.util import prepare_config, validate_config

config = yaml.safe_load(open(sys.argv[1]))
validate_config(prepare_config(config))
try:
    validate_config(prepare_config(config | {"max_wokers": 3}))
except Exception as error:
    print(error)
"""


def python(*arguments):
    """Ray is never imported into the tests' own process."""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    reply = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )
    assert reply.returncode == 0, reply.stderr[-5000:]
    return reply.stdout


def test_the_launchers_config_fits_rays_schema():
    assert "max_wokers" in python("-c", VALIDATE, ROOT / "cluster.yaml")


@pytest.mark.slow
def test_training_goes_on_while_nodes_come_and_go():
    assert "has no GPU" in python("-m", "support.cluster_script", "nodes")


@pytest.mark.slow
def test_self_play_returns_to_the_gpus_that_replace_lost_and_unusable_ones():
    assert "JAX cannot use the GPU" in python("-m", "support.cluster_script", "devices")
