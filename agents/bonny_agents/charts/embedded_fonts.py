"""A Matplotlib figure whose PDFs publishers accept. Importing this needs the [plot] extra."""

from typing import Any

import matplotlib
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure


class TrueTypeFigure(Figure):
    """Its `savefig` embeds fonts as TrueType. Many publishers refuse Matplotlib's default, Type 3."""

    def savefig(self, fname: Any, **options: Any) -> None:
        is_one_page = isinstance(fname, PdfPages)  # which writes its fonts later, by the user's own settings
        with matplotlib.rc_context({} if is_one_page else {"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(fname, **options)
