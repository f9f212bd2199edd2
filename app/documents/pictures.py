"""An image file as the pictures that a model gets: every page, and a long one in legible parts."""

import math

from app.documents.document import Document, Progress
from engine.errors import RefusedError
from engine.images import LONGEST_SIDE, encode_image, open_image, upright

MAX_PICTURES = 100
MAX_ASPECT_RATIO = 2.5  # a phone's screen is within this
OVERLAP_PIXELS = 64  # between two parts, so that every line of text is whole in one of them

_REDUCED_RESOLUTION = 254  # the TIFF tag whose lowest bit marks a preview of another page


def read_pictures(name: str, content: bytes, progress: Progress) -> Document:
    images: list[bytes] = []
    notices = []
    with open_image(content, name) as file:
        frames = getattr(file, "n_frames", 1)
        pages = frames if file.format == "TIFF" else 1
        if frames > pages and file.format != "MPO":  # a camera's further frames are previews
            notices.append(f"It is an animation. The model gets only the first of its {frames:,} frames.")
        for page in range(pages):
            progress(page / pages)
            file.seek(page)
            if page and getattr(file, "tag_v2", {}).get(_REDUCED_RESOLUTION, 0) & 1:
                continue
            picture = upright(file, name)
            boxes = _parts(*picture.size)
            if len(images) + len(boxes) + pages - page - 1 > MAX_PICTURES:
                raise RefusedError(
                    f"{name} has too many pages or parts; the limit is {MAX_PICTURES} pictures."
                )
            images += (encode_image(picture.crop(box), file.format) for box in boxes)
    return Document(images=tuple(images), notices=tuple(notices))


def _parts(width: int, height: int) -> list[tuple[int, int, int, int]]:
    """Boxes that cover the picture. It is cut only if it is long, and would shrink to less than half."""
    length = max(width, height)
    breadth = min(width, height)
    if length <= max(2 * LONGEST_SIDE, MAX_ASPECT_RATIO * breadth):
        return [(0, 0, width, height)]
    size = max(LONGEST_SIDE, breadth)
    count = math.ceil((length - OVERLAP_PIXELS) / (size - OVERLAP_PIXELS))
    starts = [index * (length - size) // (count - 1) for index in range(count)]
    if height > width:
        return [(0, start, width, start + size) for start in starts]
    return [(start, 0, start + size, height) for start in starts]
