"""Documents, images and pasted text as the attachments that a message keeps."""

from collections.abc import Sequence

from msgspec.structs import replace

from app.documents.document import Document
from app.documents.formats import checked_text
from app.origins import path_of
from app.passages.sizes import with_access
from app.store.records import Attachment


def attachments_of(
    name: str, document: Document, directory: str = "", digest: str = ""
) -> tuple[Attachment, ...]:
    """One for a text, and one for each page or part of an image. A part is no file, so it has no digest."""
    notice = " ".join(document.notices)
    whole = Attachment(
        name, document.text, b"", notice, document.encoding, document.source, directory, digest
    )
    whole = replace(whole, page_starts=document.page_starts)
    count = len(document.images)
    if count < 2:
        return (replace(whole, image=b"".join(document.images)),)
    return tuple(
        replace(whole, name=f"{name} ({number} of {count})", image=image, digest="")
        for number, image in enumerate(document.images, 1)
    )


def text_attachment(name: str, text: str) -> Attachment:
    return Attachment(name, checked_text(name, text))


def image_attachment(name: str, content: bytes) -> Attachment:
    from engine.images import prepare_image

    return Attachment(name, image=prepare_image(content, name))


def with_files(
    files: Sequence[Attachment], new: Sequence[Attachment], replacing: Attachment | None = None
) -> tuple[Attachment, ...]:
    """New files go last, and their earlier versions leave. One whose content is the same keeps its place.

    So does the one that they are `replacing`, which was read in another way, unless it was removed meanwhile.
    """
    if replacing is None:
        return _with_versions(files, new)
    if not new or replacing not in files:
        return tuple(files)
    index = files.index(replacing)
    kept = {"directory": replacing.directory, "digest": replacing.digest, "access": replacing.access}
    again = (replace(file, **kept) for file in new)
    return (*files[:index], *again, *files[index + 1 :])


def _with_versions(files: Sequence[Attachment], new: Sequence[Attachment]) -> tuple[Attachment, ...]:
    """A file that was attached before directories were kept is known by its name alone."""
    by_path = {path_of(file): file for file in new if file.directory}
    by_name = {file.name: file for file in by_path.values()}
    kept = []
    placed = set()
    accesses = {}  # a new version is searched if the old one was
    for old in files:
        version = by_path.get(path_of(old)) if old.directory else by_name.get(old.name)
        if version is None:
            kept.append(old)
            continue
        accesses[version] = old.access
        if (version.name, version.text, version.image) == (old.name, old.text, old.image):
            kept.append(version)
            placed.add(version)
    ordered = (*kept, *(file for file in new if file not in placed))
    return tuple(with_access(file, accesses[file]) if file in accesses else file for file in ordered)
