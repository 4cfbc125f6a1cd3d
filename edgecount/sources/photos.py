"""Photo files in, upright 8-bit BGR arrays out. A damaged file is an error, not half a photo."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pi_heif
import simplejpeg
from PIL import ExifTags, Image, ImageFile, ImageOps

from edgecount.common.errors import EdgecountError
from edgecount.common.pictures import PAD_GREY
from edgecount.sources.folders import files_below, listed
from edgecount.sources.video import VIDEO_SUFFIXES

_log = logging.getLogger(__name__)

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".hif"}
)
PHOTO_LIKE_SUFFIXES = SUFFIXES | {".avif", ".bmp"}
"""With kinds that cannot be read, which are listed so as to be named."""
MAX_PIXELS = 120_000_000

_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF")
_BAND_ROWS = 128  # copied at a time, since Pillow needs twice the size of what it packs
_QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height

# It turns a picture by the file's own boxes, and resets the EXIF orientation that repeats them.
pi_heif.register_heif_opener()


def photos_of(path: Path) -> list[Path]:
    """Gives a file itself, or all the photos in and below a folder, and names any video there."""
    if not path.is_dir():
        return [path]
    files = files_below(path, PHOTO_LIKE_SUFFIXES | VIDEO_SUFFIXES)
    if videos := [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]:
        _log.warning("%s: its video (%s) is left out. `scan` counts video.", path, listed(videos))
    if len(videos) == len(files):
        raise EdgecountError("it holds no JPEG, PNG, TIFF, WebP or HEIC photo.", path)
    return [file for file in files if file.suffix.lower() not in VIDEO_SUFFIXES]


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    too_large = f"it is over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about metadata, and a size limit lower than ours
            with Image.open(path, formats=_FORMATS) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise EdgecountError(too_large, path)
                yield image
    except Image.DecompressionBombError as error:
        raise EdgecountError(too_large, path) from error
    except Image.UnidentifiedImageError as error:
        raise EdgecountError("not a JPEG, PNG, TIFF, WebP or HEIC picture.", path) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or f"damaged or cut off ({str(error).strip()})"
        raise EdgecountError(f"{reason}.", path) from error


def photo_size(path: Path) -> tuple[int, int]:
    """Gives the photo's width and height as displayed."""
    with _opened(path) as image:
        turned = image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        # Pillow has already turned a TIFF's size.
        return image.size[::-1] if turned and image.format != "TIFF" else image.size


def is_turned(path: Path) -> bool:
    """Says whether the photo is stored on its side."""
    with _opened(path) as image:
        stored = image.info.get("original_orientation")  # of a HEIC
        return (stored or image.getexif().get(ExifTags.Base.Orientation, 1)) in _QUARTER_TURNS


def small_grey(path: Path) -> np.ndarray:
    """Reads the photo quickly, in grey, at any size down to an eighth."""
    with _opened(path) as image:
        image.draft("L", (64, 64))
        return np.asarray(ImageOps.exif_transpose(image).convert("F"))


def read_photo(path: Path) -> np.ndarray:
    """Reads the photo as displayed, as (H, W, 3) uint8 BGR with transparent parts grey."""
    with _opened(path) as image:
        if image.format in ("JPEG", "MPO"):
            _check_jpeg(path.read_bytes())
        deep = any(";16" in str(tile[3]) for tile in image.tile)  # loading forgets this
        ImageOps.exif_transpose(image, in_place=True)
        bgr = _as_bgr(path, image)
    if deep and 0 < bgr.max() < 16:
        raise EdgecountError(
            "uses at most 12 of its 16 bits, and so is nearly black."
            " Save it scaled to the full range.",
            path,
        )
    return bgr


def _as_bgr(path: Path, image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        return cv2.cvtColor(_eight_bit(path, np.asarray(image)), cv2.COLOR_GRAY2BGR)
    if image.has_transparency_data:
        backdrop = Image.new("RGBA", image.size, (PAD_GREY,) * 3)
        image = Image.alpha_composite(backdrop, image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    bgr = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, _BAND_ROWS):
        rows = bgr[top : top + _BAND_ROWS]
        band = image.crop((0, top, image.width, top + len(rows))).tobytes("raw", "BGR")
        rows[:] = np.frombuffer(band, np.uint8).reshape(rows.shape)
    return bgr


def _check_jpeg(data: bytes) -> None:
    """libjpeg paints what is missing grey and only warns, and Pillow drops the warning."""
    try:
        simplejpeg.decode_jpeg(data, "GRAY", min_factor=8, min_height=1, min_width=1, strict=True)
    except ValueError as error:
        # Its other complaints are about headers, which many good cameras write loosely.
        if any(sign in str(error).lower() for sign in ("premature end", "bad huffman", "rst")):
            raise


def _eight_bit(path: Path, grey: np.ndarray) -> np.ndarray:
    if grey.dtype.kind == "f" or grey.min() < 0 or grey.max() > 0xFFFF:
        raise EdgecountError("has 32-bit pixels. Save it with 8 or 16 bits a channel.", path)
    return (grey >> 8).astype(np.uint8)
