"""A plug-in with which self-play mostly waits, so that the cores are free for what must restart.

A process that plays touches a file, named by its id, in the folder that `SIGNS_OF_PLAY` names.
"""

import os
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyspiel

import azero
from azero_games.tic_tac_toe.encoder import TicTacToeEncoder

_SECONDS = 0.1  # for each batch


class Idling(TicTacToeEncoder):
    name = "idling"

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        if len(states) > 1:
            Path(os.environ["SIGNS_OF_PLAY"], str(os.getpid())).touch()
            time.sleep(_SECONDS)
        return super().observe(states)


class TicTacToe(azero.Game):
    family = "tic_tac_toe"
    encoders = (Idling,)
