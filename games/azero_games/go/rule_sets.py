"""How each set of rules counts, for SGF's `RU` and for GTP. The fields are KataGo's."""

import re
from typing import Literal, Self

from pydantic import ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from azero.base.settings import Settings
from azero_games.go.judge import Verdict
from azero_games.go.setup import MAX_KOMI


class Rules(Settings):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    scoring: Literal["AREA", "TERRITORY"] = "AREA"
    tax: Literal["NONE", "SEKI"] = "NONE"
    """With SEKI, the eyes of a group in seki count for nobody."""
    white_handicap_bonus: Literal["0", "N-1", "N"] = "0"
    """White's points for N handicap stones."""
    friendly_pass_ok: bool = True
    """Whether dead stones are taken off at the end. If not, they must be captured."""
    has_button: bool = False
    # These two do not change the count. azero never repeats a board, and allows no suicide.
    ko: Literal["SIMPLE", "POSITIONAL", "SITUATIONAL"] = "POSITIONAL"
    suicide: bool = False

    @model_validator(mode="after")
    def _no_button(self) -> Self:
        if self.has_button:
            raise ValueError("button Go is not supported")
        return self

    def area_komi(self, komi: float, handicap: int, surplus: int, mover: int) -> float:
        """The komi with which a count by area, which is what models play for, has the same winner.

        `surplus` is how many more stones Black has placed than White. Area counts those and
        territory does not; but a mover who is White will make up for one.
        """
        komi += self._bonus(handicap) + (surplus - mover) * (self.scoring == "TERRITORY")
        return min(max(komi, -MAX_KOMI), MAX_KOMI)

    def lead(self, verdict: Verdict, komi: float, handicap: int, surplus: int) -> float:
        """Black's. Territory and prisoners come to the area less the stones that were placed."""
        points = verdict.area[~verdict.seki_eyes] if self.tax == "SEKI" else verdict.area
        placed = surplus * (self.scoring == "TERRITORY")
        return round(float(points.sum()) - placed - komi - self._bonus(handicap), 2)

    def _bonus(self, handicap: int) -> int:
        return {"0": 0, "N-1": max(handicap - 1, 0), "N": handicap}[self.white_handicap_bonus]


CHINESE = Rules(white_handicap_bonus="N")
JAPANESE = Rules(scoring="TERRITORY", tax="SEKI", ko="SIMPLE")
TROMP_TAYLOR = Rules(friendly_pass_ok=False)

_NAMED = {  # by a pattern for the name in lower case
    r"tromp|^tt$": TROMP_TAYLOR,
    r"japan|^jpn?$|korea|^kr$|日本|[韩韓][国國]|한국|일본": JAPANESE,
    r"chin(ese|a)|^cn$|中[国國]|중국|^goe$|^ing\b|[应應]氏": CHINESE,
    r"^[ab]ga(?!.?button)|american|french": Rules(white_handicap_bonus="N-1", ko="SITUATIONAL"),
    r"^nz$|new.?zealand": Rules(ko="SITUATIONAL"),
}
_SPELT_OUT = re.compile(  # as KataGo writes them in its own records
    r"ko[A-Z]+score(AREA|TERRITORY)tax(NONE|SEKI)sui[01](?:whb(0|N-1|N))?(fpok1)?"
)


def rules_named(name: str) -> Rules | None:
    if found := _SPELT_OUT.fullmatch(name):
        scoring, tax, bonus, friendly = found.groups()
        fields = {"scoring": scoring, "tax": tax, "white_handicap_bonus": bonus or "0"}
        return Rules.parse(fields | {"friendly_pass_ok": bool(friendly) or scoring == "TERRITORY"})
    return next((rules for key, rules in _NAMED.items() if re.search(key, name.lower())), None)
