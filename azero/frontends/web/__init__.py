"""The web page. It keeps no state: each request carries its game. `static/` is its browser side."""

from pathlib import Path

STATIC = Path(__file__).with_name("static")
