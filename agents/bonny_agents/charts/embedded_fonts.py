"""A Matplotlib figure whose PDFs publishers accept. Importing this needs the [plot] extra."""

from typing import Any

import matplotlib
from matplotlib.figure import Figure


class TrueTypeFigure(Figure):
    """It embeds its fonts as TrueType, whoever saves it. Many publishers refuse Matplotlib's default, Type 3."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **options)
