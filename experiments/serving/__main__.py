import sys
from pathlib import Path

from experiments.serving.study import main  # apart from here, so that new processes can import it

if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
