"""Which files are too long to be read whole, and how much of them a question gets."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from app.store.records import Access, Attachment
from engine.events import ModelInfo

MAX_FOUND_TOKENS = 4000  # of the passages that go with one question
UNKNOWN_CONTEXT_TOKENS = 128_000  # a remote server does not say how large its context is


def rough_tokens(text: str) -> int:
    """Four letters of English are about a token, and so is one digit or one Chinese character."""
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    digits = sum(map(text.count, "0123456789"))
    return (2 * len(text) + 3 * extra_bytes + 6 * digits) // 8


def found_tokens(context_tokens: int) -> int:
    return min(MAX_FOUND_TOKENS, (context_tokens or UNKNOWN_CONTEXT_TOKENS) // 4)


def is_searched(file: Attachment) -> bool:
    return file.access != "whole" and not file.image


def fitted(files: Sequence[Attachment], context_tokens: int, tokens: int = 0) -> tuple[Attachment, ...]:
    """Of files that are too long together, the largest become searched, and a folder's all at once.

    Those that stay whole take at most half the context. `tokens` is the model's own count of the files that
    are whole now, if it is known. They are returned unchanged if no text among them is worth searching.
    """
    sizes: dict[str, int] = defaultdict(int)
    for file in files:
        if file.access == "whole":
            sizes[_group_of(file)] += rough_tokens(file.text)
    left = sum(sizes.values())
    scale = tokens / left if tokens and left else 1
    searched: set[str] = set()
    for group in sorted(sizes, key=sizes.__getitem__, reverse=True):
        is_worth_it = sizes[group] * scale > found_tokens(context_tokens)
        if left * scale > context_tokens / 2 or (is_worth_it and not searched):
            searched.add(group)
            left -= sizes[group]
    return tuple(with_access(file, "passages") if _group_of(file) in searched else file for file in files)


def fitted_to_server(files: Sequence[Attachment], model: ModelInfo | None) -> tuple[Attachment, ...]:
    """A remote model counts no tokens for us, so its files are fitted to a guess."""
    tokens = sum(rough_tokens(file.text) for file in files if file.access == "whole")
    if model and model.is_remote and tokens > UNKNOWN_CONTEXT_TOKENS:
        return fitted(files, UNKNOWN_CONTEXT_TOKENS)
    return tuple(files)


def whole_tokens(files: Sequence[Attachment], part_tokens: Sequence[int]) -> list[int]:
    """Each file's tokens, from those of its message's parts. A searched file has no part, and so none."""
    counts = iter(part_tokens)
    return [0 if is_searched(file) else next(counts, 0) for file in files]


def with_access(file: Attachment, access: Access) -> Attachment:
    return file if file.image else replace(file, access=access)


def with_group_access(files: Sequence[Attachment], chosen: Attachment, access: Access) -> list[Attachment]:
    """What is chosen for one file of a folder holds for all of them."""
    return [with_access(file, access) if _group_of(file) == _group_of(chosen) else file for file in files]


def _group_of(file: Attachment) -> str:
    """The folder that it was attached with, or else its own name."""
    return file.name.partition("/")[0]
