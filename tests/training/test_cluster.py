"""Ray clusters of several nodes, and the files that start them."""

import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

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
    path = os.pathsep.join(str(folder) for folder in (ROOT, ROOT / "games", ROOT / "tests"))
    environment = os.environ | {"PYTHONPATH": path}
    reply = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )
    assert reply.returncode == 0, reply.stderr[-5000:]
    return reply.stdout


def test_the_launchers_config_fits_rays_schema():
    assert "max_wokers" in python("-c", VALIDATE, ROOT / "cluster.yaml")


def test_the_launcher_takes_none_of_rays_unsafe_defaults():
    config = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    assert not config.keys() & {"rsync_exclude", "rsync_filter"}  # they also apply to downloads
    uploads = {"azero", "games", "pyproject.toml", "README.md", "LICENSE"}
    assert set(config["file_mounts"].values()) == uploads
    for node in config["available_node_types"].values():
        assert node["node_config"].keys() >= {"ImageId", "SecurityGroupIds"}
    assert "RAY_USAGE_STATS_ENABLED=0" in config["head_start_ray_commands"][-1]


def ray_job():
    return list(yaml.safe_load_all((ROOT / "deploy/rayjob.yaml").read_text()))[-1]


def test_the_image_has_the_ray_that_the_job_names():
    version = ray_job()["spec"]["rayClusterSpec"]["rayVersion"]
    assert f"ray=={version}\n" in (ROOT / "deploy/Dockerfile").read_text()
    assert f'"ray>={version.rpartition(".")[0]},' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.skipif("KUBERAY_CRD" not in os.environ, reason="needs KubeRay's ray.io_rayjobs.yaml")
def test_the_ray_job_fits_kuberays_schema():
    def strict(schema):
        """Kubernetes would drop a misspelt key."""
        if not isinstance(schema, dict):
            return schema
        closed = {"additionalProperties": False} if "properties" in schema else {}
        return closed | {key: strict(value) for key, value in schema.items()}

    crd = yaml.load(Path(os.environ["KUBERAY_CRD"]).read_text(), yaml.CSafeLoader)
    (version,) = [each for each in crd["spec"]["versions"] if each["name"] == "v1"]
    validator = jsonschema.Draft4Validator(strict(version["schema"]["openAPIV3Schema"]))
    job = ray_job()
    validator.validate(job)
    job["spec"]["rayClusterSpec"]["authOptions"]["mod"] = "token"
    assert not validator.is_valid(job)


@pytest.mark.slow
def test_training_goes_on_while_nodes_come_and_go():
    assert "has no GPU" in python("-m", "support.cluster_script", "nodes")


@pytest.mark.slow
def test_self_play_returns_to_the_gpus_that_replace_lost_and_unusable_ones():
    assert "JAX cannot use the GPU" in python("-m", "support.cluster_script", "devices")
