"""A run's results as one HTML file."""

import base64
from pathlib import Path

import cv2
import jinja2

from edgecount.capture.photos import read_photo
from edgecount.evaluation.wording import worded
from edgecount.files import write_whole
from edgecount.runtime.card import Card
from edgecount.runtime.framing import resize

PAGE_NAME = "results.html"

_WIDEST_PX = 1100


def _inline(path: Path) -> str:
    bgr = read_photo(path)
    shrink = min(1, _WIDEST_PX / max(bgr.shape))
    small = resize(bgr, (round(bgr.shape[1] * shrink), round(bgr.shape[0] * shrink)))
    return base64.b64encode(cv2.imencode(".jpg", small)[1].tobytes()).decode()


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
