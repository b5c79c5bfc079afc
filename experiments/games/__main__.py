import sys
from pathlib import Path

from experiments.games.study import main  # apart from here, so that new processes can import it

main(*map(Path, sys.argv[1:]))
