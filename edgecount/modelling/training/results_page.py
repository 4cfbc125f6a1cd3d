"""A run's results as one HTML file."""

from pathlib import Path

import jinja2

from edgecount.common.drawing import inline_jpeg
from edgecount.common.files import write_whole
from edgecount.modelling.evaluation.wording import worded
from edgecount.runtime.card import Card
from edgecount.sources.photos import read_photo

PAGE_NAME = "results.html"

_WIDEST_PX = 1100


def _inline(path: Path) -> str:
    return inline_jpeg(read_photo(path), _WIDEST_PX, 90)


def write_results_page(card: Card, verdict: str, out: Path) -> None:
    """Writes the page into `out`, from the card, the verdict and the plots that are there."""
    template = jinja2.Template(
        Path(__file__).with_name("results.html").read_text("utf-8"), autoescape=True
    )
    page = template.render(
        card=card,
        verdict=verdict,
        scores={name: worded(metrics) for name, metrics in card.accuracy.items()},
        plots=map(_inline, sorted(out.glob("validation/*.png"))),
        worst=list(map(_inline, sorted(out.glob("validation/worst-*")))),
        curves=_inline(out / "curves.png"),
    )
    write_whole(out / PAGE_NAME, page.encode(errors="backslashreplace"))
