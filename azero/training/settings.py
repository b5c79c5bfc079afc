"""Every setting of a run. Nothing here imports JAX or Numba, so a mistake is refused at once."""

from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import Field, model_validator

from azero.base.errors import unknown
from azero.base.files import write_atomically
from azero.base.settings import Duration, Settings, flatten, nest
from azero.data.settings import FitSettings
from azero.evaluation.settings import EvaluationSettings
from azero.learning.settings import LearnerSettings, ReplaySettings
from azero.networks.settings import BUILT_IN_KEYS, NetworkSettings
from azero.plugins.catalogue import has_plugins
from azero.search.settings import SearchSettings
from azero.selfplay.settings import SelfPlaySettings
from azero.storage.settings import CheckpointSettings

CONFIG_FORMAT = 1


Values = dict[str, Any]  # settings by dotted name


class StopSettings(Settings):
    """When one call stops: at whichever limit comes first. With none, it runs until Ctrl-C."""

    time: Duration = 600
    """Wall time, not counting start-up and compilation. 0 is no limit."""
    steps: int = Field(0, ge=0)
    """Learner steps. 0 is no limit."""
    cpu_time: Duration = 0
    """CPU time without start-up and compilation, of the whole run and not this call. 0 is none."""
    simulations: int = Field(0, ge=0)
    """Simulations of self-play, likewise over the whole run. 0 is no limit."""


class RecoverySettings(Settings):
    job_timeout: Duration = Field(300, gt=0)
    """An actor that is silent for this long is replaced. Its first job includes compilation."""
    stall: Duration = Field(1800, gt=0)
    """The run ends if no actor at all answers for this long, as when every node is gone."""
    free_megabytes: int = Field(100, ge=0)
    """The run saves and ends when its disk has less room than this."""
    mirror_every: Duration = Field(30, gt=0)
    """The time between updates of `--mirror`."""


class Config(Settings):
    format: int = CONFIG_FORMAT
    """The version of this file format."""
    game: str
    """An OpenSpiel game string."""
    seed: int = Field(0, ge=0, lt=2**63)
    """All of a run's randomness comes from it."""
    stop: StopSettings = StopSettings()
    network: NetworkSettings = NetworkSettings()
    search: SearchSettings = SearchSettings()
    selfplay: SelfPlaySettings = SelfPlaySettings()
    replay: ReplaySettings = ReplaySettings()
    learner: LearnerSettings = LearnerSettings()
    fit: FitSettings = FitSettings()
    checkpoints: CheckpointSettings = CheckpointSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    recovery: RecoverySettings = RecoverySettings()
    play: SearchSettings = SearchSettings(algorithm="puct", simulations=200)

    @model_validator(mode="after")
    def _can_learn(self) -> Self:
        if self.search.simulations < 1:
            raise ValueError("search.simulations must be at least 1 for self-play")
        return self

    def values(self) -> Values:
        return flatten(self.model_dump(mode="json"))

    def save(self, path: Path) -> None:
        write_atomically(path, tomli_w.dumps(self.model_dump(mode="json")).encode())


def check_early(asked: Values) -> None:
    """Finds the mistakes that show without the game or the network."""
    config = Config.parse(nest({"game": ""} | asked))
    strange = [key for key in config.network.own if key not in BUILT_IN_KEYS]
    if strange and not has_plugins():
        valid = (f"network.{key}" for key in (*NetworkSettings.model_fields, *BUILT_IN_KEYS))
        raise unknown("setting", f"network.{strange[0]}", valid)
