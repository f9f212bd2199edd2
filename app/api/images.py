"""The images in requests."""

import asyncio
import base64
from concurrent.futures import ThreadPoolExecutor

from cachetools import LRUCache, cached
from xxhash import xxh3_128_hexdigest

from app.api.errors import ApiError
from app.attachments import image_attachment
from app.store.records import Attachment
from engine.errors import RefusedError

_MAX_REMEMBERED_BYTES = 24 * 2**20

# Decoding would hold up other clients' streams, so it has a thread. Having only one bounds the memory.
_decoder = ThreadPoolExecutor(1, "endpoint images")


async def image_at(data_url: str) -> Attachment:
    return await asyncio.get_running_loop().run_in_executor(_decoder, _decode, data_url)


# Every request of a conversation brings its images again. The key is a digest, since a data URL is large.
@cached(
    LRUCache(_MAX_REMEMBERED_BYTES, getsizeof=lambda file: len(file.image) + 1024),
    key=lambda url: xxh3_128_hexdigest(url.encode()),
)
def _decode(url: str) -> Attachment:
    kind, _, data = url.partition(";base64,")
    if not kind.startswith("data:") or not data:
        raise ApiError(
            400, "An `image_url` must be a base64 data URL: Branchline fetches nothing.", "messages"
        )
    try:
        return image_attachment("An image", base64.b64decode(data))
    except (ValueError, RefusedError) as error:
        raise ApiError(400, f"An `image_url` cannot be used: {error}", "messages") from error
