"""Rewrites the tables in settings.md from the code: python docs/settings.py."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from azero.base.settings import Settings
from azero.networks.catalogue import BUILT_IN, own_keys
from azero.training.settings import Config

PAGE = Path(__file__).with_suffix(".md")
MARK = "<!-- settings.py writes the rest of this page. -->"


def table(title: str, settings: Settings) -> str:
    rows = [f"## {title}", "", "| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in type(settings).model_fields.items():
        value = getattr(settings, key)
        if not isinstance(value, Settings):
            default = "" if field.is_required() else f"`{json.dumps(value)}`"
            rows.append(f"| `{key}` | {default} | {meaning(field)} |")
    return "\n".join(rows)


def meaning(field: FieldInfo) -> str:
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    return f"{field.description}" + (f" One of `{'`, `'.join(choices)}`." if choices else "")


def architectures() -> str:
    names = ", ".join(f"`{each.name}`" for each in BUILT_IN)
    rows = [
        "## `[network]`, for each architecture",
        "",
        f"The architectures are {names}, and [your own](research.md#a-network).",
        "A key has no effect on an architecture that is not listed beside it.",
        "",
        "| Key | Of | Default | Meaning |",
        "|---|---|---|---|",
    ]
    for key in dict.fromkeys(key for each in BUILT_IN for key in own_keys(each)):
        owners = [each for each in BUILT_IN if key in own_keys(each)]
        field, of = owners[0].Options.model_fields[key], ", ".join(f"`{o.name}`" for o in owners)
        rows.append(f"| `{key}` | {of} | `{json.dumps(field.default)}` | {meaning(field)} |")
    return "\n".join(rows)


def page() -> str:
    config = Config(game="")
    sections = [(k, v) for k, v in config if isinstance(v, Settings) and k != "play"]
    tables = [table("Top level", config), *(table(f"`[{k}]`", v) for k, v in sections)]
    tables.insert(2 + list(dict(sections)).index("network"), architectures())
    return "\n\n".join([PAGE.read_text().partition(MARK)[0] + MARK, *tables]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
