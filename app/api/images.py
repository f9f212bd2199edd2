"""The images in requests."""

import asyncio
import base64
from concurrent.futures import ThreadPoolExecutor

from cachetools import LRUCache, cached
from msgspec import structs
from xxhash import xxh3_128_hexdigest

from app.api.errors import ApiError
from app.attachments import image_attachment
from engine.errors import RefusedError
from engine.messages import Image, Message

_MAX_REMEMBERED_BYTES = 24 * 2**20

# Decoding would hold up other clients' streams, so it has a thread. Having only one bounds the memory.
_decoder = ThreadPoolExecutor(1, "endpoint images")


def image_at(data_url: str) -> Image:
    kind, _, data = data_url.partition(";base64,")
    if not kind.startswith("data:") or not data:
        raise ApiError(400, "An image must be a base64 data URL: Branchline fetches nothing.", "messages")
    return image_in(data)


def image_in(base64_text: str) -> Image:
    try:
        return Image(base64.b64decode(base64_text))
    except ValueError as error:
        raise ApiError(400, f"An image is not valid base64: {error}", "messages") from error


async def with_prepared_images(message: Message) -> Message:
    """Its images in the form that the engine takes."""
    if not message.has_image:
        return message
    run = asyncio.get_running_loop().run_in_executor
    parts = [
        await run(_decoder, _prepared, part) if isinstance(part, Image) else part for part in message.parts
    ]
    return structs.replace(message, parts=tuple(parts))


# Every request of a conversation brings its images again. The key is a digest, since an image is large.
@cached(
    LRUCache(_MAX_REMEMBERED_BYTES, getsizeof=lambda image: len(image.data) + 1024),
    key=lambda image: xxh3_128_hexdigest(image.data),
)
def _prepared(image: Image) -> Image:
    try:
        return Image(image_attachment("An image", image.data).image)
    except RefusedError as error:
        raise ApiError(400, str(error), "messages") from error
