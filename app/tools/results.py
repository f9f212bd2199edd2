"""What a server returned, as text and pictures that a model can take."""

import base64
import json

from mcp import types

from app.documents.pictures import read_pictures
from app.store.records import Attachment
from app.tools.calls import Result
from engine.errors import RefusedError

_MAX_PICTURES = 8


def result_of(returned: types.CallToolResult) -> Result:
    """Whatever cannot be passed on is named in its place."""
    texts = []
    images: list[bytes] = []
    for block in returned.content:
        match block:
            case types.TextContent():
                texts.append(block.text)
            case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
                texts.append(resource.text)
            case types.ResourceLink():
                texts.append(f"{block.name}: {block.uri}")
            case types.ImageContent() if len(images) < _MAX_PICTURES:
                try:
                    images += read_pictures("The image", base64.b64decode(block.data), lambda _: None).images
                except (RefusedError, ValueError) as error:
                    texts.append(f"[An image was left out: {error}]")
            case _:
                texts.append(f"[A part of the type '{block.type}' was left out.]")
    if not texts and returned.structured_content is not None:
        texts.append(json.dumps(returned.structured_content, ensure_ascii=False))
    pictures = tuple(Attachment(f"Image {number}", image=data) for number, data in enumerate(images, 1))
    return Result("\n\n".join(texts), bool(returned.is_error), pictures)
