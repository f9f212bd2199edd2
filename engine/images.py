"""An image in the form that chats keep: upright, opaque, and no larger than a model can use."""

import base64
import io

from PIL import Image, ImageOps

from engine.errors import RefusedError

LONGEST_SIDE = 1536
MOST_PIXELS = 120_000_000
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")


def prepare_image(content: bytes, name: str) -> bytes:
    Image.MAX_IMAGE_PIXELS = None  # the limit here gives a clearer message
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as opened:
            if (pixels := opened.width * opened.height) > MOST_PIXELS:
                raise RefusedError.past(MOST_PIXELS, name, pixels, "pixels")
            is_photo = opened.format in ("JPEG", "MPO")
            opened.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            upright = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError) as error:
        raise RefusedError(f"{name} is damaged, or not one of: {', '.join(FORMATS)}.") from error
    flat, file = Image.new("RGB", upright.size, "white"), io.BytesIO()
    flat.paste(upright, mask=upright)
    flat.save(file, "JPEG" if is_photo else "PNG", quality=92)
    return file.getvalue()


def data_url(image: bytes) -> str:
    kind = "png" if image.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
