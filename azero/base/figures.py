"""What all plots share."""

import io

import matplotlib
from matplotlib.figure import Figure

# Names are plain text, even with dollar signs in them.
style = matplotlib.rc_context(
    {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
)


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return buffer.getvalue()
