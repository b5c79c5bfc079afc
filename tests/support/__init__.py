"""What the tests share."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples"
SUPPORT = Path(__file__).parent
MARKUP = '<img src=x onerror="window.ran=1">'  # a user's text, which must stay text
