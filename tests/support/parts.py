"""The manual's examples of a network, a loss, an optimiser and a rule of search."""

import re
from pathlib import Path

import azero
from support import ROOT


def load_examples(folder=Path()):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/research.md").read_text(), re.DOTALL)
    (path := folder / "manual.py").write_text("\n".join(blocks))
    azero.load_plugin(path)
    return path
