"""An image in the form that chats keep: upright, opaque, and no larger than a model can use."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from PIL import Image, ImageOps

from engine.errors import RefusedError

LONGEST_SIDE = 1536
MAX_PIXELS = 120_000_000
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")


def prepare_image(content: bytes, name: str) -> bytes:
    """The file's first picture, whole."""
    with open_image(content, name) as file:
        if file.width * file.height <= MAX_PIXELS:
            file.draft(None, (2 * LONGEST_SIDE, 2 * LONGEST_SIDE))  # a JPEG can be decoded at a smaller size
        return encode_image(upright(file, name), file.format)


@contextmanager
def open_image(content: bytes, name: str) -> Iterator[Image.Image]:
    """Damage may show only once the pixels are used, so it is caught throughout the block."""
    Image.MAX_IMAGE_PIXELS = None  # the limit here gives a clearer message
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as file:
            yield file
    except (OSError, ValueError, SyntaxError) as error:
        raise RefusedError(f"{name} is damaged, or not one of: {', '.join(FORMATS)}.") from error


def upright(file: Image.Image, name: str) -> Image.Image:
    """The file's current page as a viewer shows it, with eight bits a channel."""
    if (pixels := file.width * file.height) > MAX_PIXELS:
        raise RefusedError.past(MAX_PIXELS, name, pixels, "pixels")
    picture = ImageOps.exif_transpose(file)
    if picture.mode.startswith(("I", "F")):
        return _eight_bit_grey(picture)
    if picture.has_transparency_data:
        return picture if picture.mode == "RGBA" else picture.convert("RGBA")
    # Pillow scales palettes and single bits by dropping pixels, which makes text illegible.
    mode = "L" if picture.mode in ("1", "L") else "RGB"
    return picture if picture.mode == mode else picture.convert(mode)


def encode_image(picture: Image.Image, source_format: str | None) -> bytes:
    """Scales the picture down in place. A photo stays a JPEG."""
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    flat = Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    file = io.BytesIO()
    flat.save(file, "JPEG" if source_format in ("JPEG", "MPO") else "PNG", quality=92)
    return file.getvalue()


def data_url(image: bytes) -> str:
    kind = "png" if image.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _eight_bit_grey(picture: Image.Image) -> Image.Image:
    """Pillow's own conversion turns every value above 255 white."""
    values = picture.convert("F")
    darkest = 0.0
    brightest = 65535.0
    if not picture.mode.startswith("I;16"):  # wider samples have no agreed range
        darkest, brightest = cast(tuple[float, float], values.getextrema())
    scale = 255 / ((brightest - darkest) or 1)
    return values.point(lambda value: value * scale + (0.5 - darkest * scale)).convert("L")
