"""Documents, images and pasted text as the attachments that a message keeps."""

from collections.abc import Sequence

from app.documents.document import Document
from app.documents.formats import checked_text
from app.store.records import Attachment


def attachments_of(name: str, document: Document) -> tuple[Attachment, ...]:
    """One for a text, and one for each page or part of an image."""
    notice = " ".join(document.notices)
    count = len(document.images)
    if not count:
        return (Attachment(name, document.text, b"", notice, document.encoding, document.source),)
    return tuple(
        Attachment(name if count == 1 else f"{name} ({number} of {count})", image=image, notice=notice)
        for number, image in enumerate(document.images, 1)
    )


def text_attachment(name: str, text: str) -> Attachment:
    return Attachment(name, checked_text(name, text))


def image_attachment(name: str, content: bytes) -> Attachment:
    from engine.images import prepare_image

    return Attachment(name, image=prepare_image(content, name))


def with_files(
    files: Sequence[Attachment], new: Sequence[Attachment], replacing: Attachment | None
) -> tuple[Attachment, ...]:
    """New files go last. One that was read again takes its old place, unless it was removed meanwhile."""
    if replacing is None:
        return (*files, *new)
    if not new or replacing not in files:
        return tuple(files)
    index = files.index(replacing)
    return (*files[:index], *new, *files[index + 1 :])
