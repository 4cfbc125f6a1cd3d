from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from edgecount.common.errors import EdgecountError
from edgecount.sources import photos
from edgecount.sources.photos import photo_size, photos_of, read_photo
from edgecount.synthetic.orchard import draw_scene

BGR = draw_scene(1, (160, 96), 4, 8).bgr
UPRIGHT = Image.fromarray(BGR[..., ::-1])
STORED_FOR_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def difference(path, expected=BGR):
    return np.abs(read_photo(Path(path)).astype(int) - expected).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", STORED_FOR_ORIENTATION)
def test_a_photo_stored_sideways_is_read_as_displayed(suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = UPRIGHT.transpose(STORED_FOR_ORIENTATION[orientation])
    stored.save(f"a.{suffix}", exif=exif, **({} if suffix == "tif" else {"quality": 98}))
    assert photo_size(Path(f"a.{suffix}")) == (160, 96)
    assert difference(f"a.{suffix}") < 5


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_grey_alpha_and_16_bit(suffix):
    grey = cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY)
    opaque = cv2.cvtColor(BGR, cv2.COLOR_BGR2BGRA)
    for stored, expected in [
        (grey, grey[..., None]),
        (grey.astype(np.uint16) * 257, grey[..., None]),
        (BGR.astype(np.uint16) * 257, BGR),
        (opaque, BGR),
        (opaque * np.array([1, 1, 1, 0], np.uint8), 114),
    ]:
        cv2.imwrite(f"a.{suffix}", stored)
        assert difference(f"a.{suffix}", expected) == 0


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_12_bit_values_in_a_16_bit_file_are_refused_and_not_read_as_black(suffix):
    for stored in (BGR, BGR[..., 1]):
        cv2.imwrite(f"a.{suffix}", stored.astype(np.uint16) * 16)
        with pytest.raises(EdgecountError, match="12 of its 16 bits"):
            read_photo(Path(f"a.{suffix}"))


def test_cmyk_palette_and_progressive():
    UPRIGHT.convert("CMYK").save("cmyk.jpg", quality=98)
    UPRIGHT.quantize().save("palette.png")
    UPRIGHT.save("progressive.jpg", quality=98, progressive=True)
    assert max(map(difference, ["cmyk.jpg", "palette.png", "progressive.jpg"])) < 5


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
def test_a_truncated_file_is_named(suffix, kept):
    UPRIGHT.save(path := Path(f"cut.{suffix}"))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(EdgecountError, match=f"cut.{suffix}"):
        read_photo(path)


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
@pytest.mark.parametrize("zeroed", [True, False])
def test_a_jpeg_whose_end_was_never_written_is_named(ending, zeroed):
    UPRIGHT.save(path := Path("cut.jpg"))
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2] + bytes(zeroed * len(data) // 2) + ending)
    with pytest.raises(EdgecountError, match="damaged or cut off"):
        read_photo(path)


def test_a_phones_video_after_the_jpeg_is_no_damage():
    UPRIGHT.save(path := Path("motion.jpg"), quality=98)
    path.write_bytes(path.read_bytes() + bytes(5000) + b"ftypmp42")
    assert difference(path) < 5


def test_the_size_limit(monkeypatch):
    UPRIGHT.save("a.png")
    monkeypatch.setattr(photos, "MAX_PIXELS", 1000)
    with pytest.raises(EdgecountError, match="over the limit"):
        read_photo(Path("a.png"))


def test_a_folder_is_listed_in_natural_order_without_what_is_not_a_photo(tmp_path):
    wanted = ["row/1.WebP", "row/2.JPG", "row/10.tiff", "row/11.HEIC"]
    for name in [*wanted, "row/._2.JPG", "row/2.marked.jpg", "notes.txt", ".trash/3.jpg"]:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    assert photos_of(tmp_path) == [tmp_path / name for name in wanted]


HEIC = Path(__file__).parent / "data/turned.heic"
"""Green, with a red square at the top left. It is stored on its side, as a phone's are."""


@pytest.mark.parametrize("name", ["IMG_1.HEIC", "a.heif", "misnamed.jpg"])
def test_a_heic_is_read_upright(name):
    (path := Path(name)).write_bytes(HEIC.read_bytes())
    expected = np.full((64, 96, 3), (40, 120, 40))
    expected[:32, :32] = 30, 30, 220
    assert difference(path, expected) < 4
    assert (photo_size(path), photos.is_turned(path)) == ((96, 64), True)
    assert photos.small_grey(path).shape == (64, 96)


@pytest.mark.parametrize("kept", [0.1, 0.5, 0.95])
def test_a_cut_off_heic_is_an_error(kept):
    data = HEIC.read_bytes()
    (path := Path("a.heic")).write_bytes(data[: int(kept * len(data))])
    with pytest.raises(EdgecountError, match=r"cut off|not a JPEG"):
        read_photo(path)
