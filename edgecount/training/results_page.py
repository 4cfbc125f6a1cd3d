"""A run's results as one HTML file."""

from pathlib import Path

import jinja2

from edgecount.capture.photos import read_photo
from edgecount.evaluation.wording import worded
from edgecount.files import write_whole
from edgecount.runtime.card import Card
from edgecount.runtime.marks import inline_jpeg

PAGE_NAME = "results.html"

_WIDEST_PX = 1100


def _inline(path: Path) -> str:
    return inline_jpeg(read_photo(path), _WIDEST_PX, 90)


def write_results_page(card: Card, out: Path) -> None:
    template = jinja2.Template(
        Path(__file__).with_name("results.html").read_text("utf-8"), autoescape=True
    )
    page = template.render(
        card=card,
        scores={name: worded(metrics) for name, metrics in card.accuracy.items()},
        plots=map(_inline, sorted(out.glob("validation/*.png"))),
        worst=list(map(_inline, sorted(out.glob("validation/worst-*")))),
        curves=_inline(out / "curves.png"),
    )
    write_whole(out / PAGE_NAME, page.encode(errors="backslashreplace"))
