from pathlib import Path

from experiments.feeding.study import stand_in
from experiments.studies import run_studies

run_studies(Path(__file__).parent, stand_in)
