"""Komi and results as records write them: in SGF's own form, or in words."""

import re
import unicodedata

from azero_games.go.setup import MAX_KOMI

_NO_KOMI = re.compile("|none|なし|無し?|无|不[贴貼][目子]?|없음")
_KOMI = re.compile(
    r"""(?:[黑黒][棋方]?|흑)?(?P<reverse>逆|倒|역)?(?:[贴貼][还還]?|コミ|込み?|덤)?
    (?P<number>[-+]?[0-9]*\.?[0-9]+?)(?:又?(?P<quarters>[13])/4)?
    (?:(?P<stones>子)|[目点點집]|points?)?(?P<half>[半반])?""",
    re.VERBOSE,
)
_NUMERALS = str.maketrans("一二三四五六七八九,\N{FRACTION SLASH}", "123456789./")

_DRAW = re.compile(r"^(0|draw|jigo)$|和[棋局]|^和$|平局|持碁|ジゴ|引き?分|무승부|^빅$")
_UNEARNED = re.compile(
    "time|forfeit|default|illegal|[超限][时時]|时间|時間|反則|犯[规規]|[违違][规規例]|[弃棄][权權]"
    "|不[战戰戦]|[断斷掉][线線]|시간|반칙|기권|부전"
)
_RESIGNED = re.compile(r"\+r|resign|中[盘盤押]|不[计計]|[认認][输輸]|投[了子]|불계")
_DECIDED = re.compile(
    r"""^(?P<letter>[bw])\+(?![tf?])
    | (?P<side>black|white|[黑黒白흑백])
    (?:[0-9./棋方番の中盘盤押し不计計点點目半子又零〇十两分之불계집반]|has)*+
    (?:(?P<wins>wins|won|[胜勝赢贏승])|loses|lost|resign|[负負败敗패]|[认認][输輸]|投[了子])""",
    re.VERBOSE,
)


def komi_of(text: str, program: str = "", rules: str = "") -> float | None:
    """In points, or None if it is unreadable.

    Some servers write hundredths. Chinese ones may count in stones, each of which is two points.
    """
    if _NO_KOMI.fullmatch(text := _plain(text)):
        return 0.0
    if not (found := _KOMI.fullmatch(text)):
        return None
    komi = float(found["number"]) + int(found["quarters"] or 0) / 4 + bool(found["half"]) / 2
    fox, whole = "foxwq" in program.lower(), "." not in text
    hundredths = komi % 25 == 0 and (abs(komi) > MAX_KOMI or (whole and (fox or abs(komi) >= 100)))
    komi = komi / 100 if hundredths else komi
    chinese = re.search("chinese|中[国國]", rules.lower())
    if found["stones"] or komi % 0.5 == 0.25 or (fox and hundredths and chinese):
        komi *= 2
    komi = -komi if found["reverse"] else komi
    return round(komi, 2) if abs(komi) <= MAX_KOMI else None


def result_of(text: str) -> tuple[float | None, str]:
    """Black's return, and the ending. A loss on time or by forfeit says nothing of the board."""
    if _DRAW.search(text := _plain(text.partition("{")[0])):
        return 0.0, "counted"
    if _UNEARNED.search(text) or not (found := _DECIDED.search(text)):
        return None, "no result"
    black = (found["letter"] or found["side"])[0] in "b黑黒흑"
    wins = bool(found["letter"] or found["wins"])
    return 1.0 if black == wins else -1.0, "resigned" if _RESIGNED.search(text) else "counted"


def _plain(text: str) -> str:
    """In lower case, with ASCII digits, and without spaces."""
    return "".join(unicodedata.normalize("NFKC", text[:200]).lower().split()).translate(_NUMERALS)
