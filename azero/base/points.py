"""Scores of any size, for people."""


def points(score: float) -> str:
    """Three figures, or all of the whole part: 0.333, 23.5 or 12,480."""
    return f"{score:,.0f}" if abs(score) >= 100 else f"{score + 0.0:.3g}"
