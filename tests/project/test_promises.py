"""Programs and models that worked with an earlier release still do. Never edit a recorded line."""

import json

import pytest

from azero.networks.catalogue import BUILT_IN
from support import promises

RECORDED = json.loads(promises.OUTPUTS.read_text())


def test_the_interface_has_all_that_it_had():
    now = promises.interface()
    for key, names in json.loads(promises.INTERFACE.read_text()).items():
        if key.endswith("in order"):
            assert now[key][: len(names)] == names, key
        else:
            assert set(names) <= set(now[key]), key


def test_the_manual_shows_all_that_is_promised():
    for key, names in json.loads(promises.INTERFACE.read_text()).items():
        assert promises.documented(key, names) == names, key


@pytest.mark.parametrize("case", RECORDED)
def test_encoders_and_networks_compute_what_they_did(case):
    assert promises.outputs(case) == pytest.approx(RECORDED[case], rel=1e-4, abs=2e-3)


def test_every_encoder_and_architecture_is_recorded():
    assert {*promises.encoders(), *promises.NETWORKS} <= set(RECORDED), promises.__doc__
    named = {case.split()[1].removeprefix("architecture=") for case in promises.NETWORKS}
    assert named == {architecture.name for architecture in BUILT_IN}
