import io

import numpy as np
import pytest
from PIL import Image

from engine.errors import RefusedError
from engine.images import prepare_image
from tests.app.documents.files import read, saved


def opened(content):
    return Image.open(io.BytesIO(content))


def pictures(name, content):
    return [opened(image) for image in read(name, content).images]


@pytest.mark.parametrize(
    ("kind", "scale", "format"),
    [("<u2", 257, "PNG"), (">u2", 257, "TIFF"), ("i4", 1000, "TIFF"), ("f4", 1 / 255, "TIFF")],
)
def test_deep_grey_is_the_same_picture(kind, scale, format):
    ramp = np.tile(np.arange(256), (4, 1))
    content = saved(Image.fromarray((ramp * scale).astype(kind)), format)
    for picture in (*pictures(f"a.{format}", content), opened(prepare_image(content, "a"))):
        assert np.array_equal(picture.convert("L"), ramp)


@pytest.mark.parametrize("is_tall", [True, False])
def test_a_long_screenshot_is_cut_into_parts_at_full_size(is_tall):
    rows = np.arange(20_000)
    colours = np.stack([rows // 256, rows % 256, rows * 0], axis=-1).astype("u1")
    pixels = np.repeat(colours[:, None], 120, axis=1)
    parts = pictures("a.png", saved(Image.fromarray(pixels if is_tall else pixels.swapaxes(0, 1)), "PNG"))
    covered = 0
    for part in parts:
        line = np.asarray(part, int)[:, 0] if is_tall else np.asarray(part, int)[0]
        numbers = list(line[:, 0] * 256 + line[:, 1])
        assert numbers == list(range(numbers[0], numbers[0] + 1536))
        assert numbers[0] <= max(0, covered - 64)
        covered = numbers[-1] + 1
    assert covered == 20_000


def test_every_page_of_a_tiff():
    first, *rest = (Image.new("L", (30, 40 + page), 50 * page) for page in range(5))
    pages = pictures("a.tif", saved(first, "TIFF", save_all=True, append_images=rest))
    assert [(page.height, page.getpixel((0, 0))[0]) for page in pages] == [(40 + n, 50 * n) for n in range(5)]
    with pytest.raises(RefusedError, match="the limit is 100 pictures"):
        read("a.tif", saved(first, "TIFF", save_all=True, append_images=rest * 25))


def test_thin_lines_of_a_fax_survive_scaling():
    page = np.ones((3072, 2000), bool)
    page[100] = False
    page[301] = False
    (picture,) = pictures("a.tif", saved(Image.fromarray(page), "TIFF"))
    assert picture.getpixel((9, 50))[0] < 200
    assert picture.getpixel((9, 150))[0] < 200


def test_an_animation_has_a_notice():
    first, *rest = (Image.new("L", (9, 9), 80 * frame) for frame in range(3))
    document = read("a.gif", saved(first, "GIF", save_all=True, append_images=rest))
    assert len(document.images) == 1
    assert "first of its 3 frames" in document.notices[0]


def test_a_photo_is_turned_upright_and_made_smaller():
    exif = Image.Exif()
    exif[0x0112] = 6
    (photo,) = pictures("photo.JPG", saved(Image.new("RGB", (4000, 2000)), "JPEG", exif=exif))
    assert photo.size == (768, 1536)
    assert photo.format == "JPEG"


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_what_is_transparent_is_white(mode):
    (picture,) = pictures("a.png", saved(Image.new(mode, (9, 9)), "PNG"))
    assert picture.getpixel((0, 0)) == (255, 255, 255)
