"""Telling whether a pin's text has changed, without keeping the text."""

from xxhash import xxh3_128

from engine.chat import Chat


def revision_of(chat: Chat) -> str:
    """The same under every model, and whatever the chat's title and ids."""
    digest = xxh3_128()
    if chat.tools:
        digest.update(ascii(chat.tools).encode())
    for segment in chat.segments:
        content = ascii(segment.call) if segment.call else segment.content
        texts = (text.encode(errors="surrogatepass") for text in (segment.role, content, segment.reasoning))
        for part in (*texts, segment.image):
            digest.update(len(part).to_bytes(8, "big"))
            digest.update(part)
    return digest.hexdigest()
