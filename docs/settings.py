"""Rewrites the tables in settings.md from the code: python docs/settings.py."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from azero.base.settings import Settings
from azero.training.config import Config

PAGE = Path(__file__).with_suffix(".md")
MARK = "<!-- settings.py writes the rest of this page. -->"


def table(title: str, settings: Settings) -> str:
    rows = [f"## {title}", "", "| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in type(settings).model_fields.items():
        value = getattr(settings, key)
        if not isinstance(value, Settings):
            default = "" if field.is_required() else f"`{json.dumps(value)}`"
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            allowed = f" One of `{'`, `'.join(choices)}`." if choices else ""
            rows.append(f"| `{key}` | {default} | {field.description}{allowed} |")
    return "\n".join(rows)


def page() -> str:
    config = Config(game="")
    sections = [(k, v) for k, v in config if isinstance(v, Settings) and k != "play"]
    tables = [table("Top level", config), *(table(f"`[{k}]`", v) for k, v in sections)]
    return "\n\n".join([PAGE.read_text().partition(MARK)[0] + MARK, *tables]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
