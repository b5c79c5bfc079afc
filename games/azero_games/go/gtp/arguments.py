"""The kinds of word that GTP's commands take."""

import json
import re

from azero.base.errors import UserError
from azero_games.go.rule_sets import Rules, rules_named

COLOURS = {"b": 0, "black": 0, "w": 1, "white": 1}


def player_of(colour: str) -> int:
    if colour.lower() not in COLOURS:
        raise UserError("syntax error: invalid color")
    return COLOURS[colour.lower()]


def whole(text: str) -> int:
    if not re.fullmatch("[0-9]{1,10}", text):
        raise UserError("syntax error: expected a whole number")
    return int(text)


def number(text: str, least: float = 0, most: float = 1e10) -> float:
    if (
        not re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)", text)
        or not least <= float(text) <= most
    ):
        raise UserError(f"syntax error: expected a number from {least:g} to {most:g}")
    return float(text)


def truth(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise UserError("syntax error: expected true or false")
    return text.lower() == "true"


def rules_of(text: str) -> Rules:
    """By name, or in KataGo's JSON."""
    if not text.startswith("{"):
        if not (rules := rules_named(text)):
            raise UserError(
                "unknown rules: use chinese, japanese, korean, aga, new-zealand or tromp-taylor"
            )
        return rules
    try:
        return Rules.parse(json.loads(text), "rule")
    except (ValueError, RecursionError):
        raise UserError("syntax error: the rules are not JSON") from None
