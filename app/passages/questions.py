"""Making a question ready to be sent in a chat that has searched files."""

from collections.abc import Sequence

from msgspec.structs import replace

from app.passages.branch import lists_tools, searched_files
from app.passages.library import Library
from app.passages.sizes import found_tokens, is_searched, with_access
from app.passages.words import terms_of
from app.store.records import Attachment, Message
from engine.events import ModelInfo

_MIN_TERMS = 3  # a question with fewer, such as "And why?", leans on the one before it
_MAX_QUERY_CHARACTERS = 4000


def prepared(
    library: Library, history: Sequence[Message], question: Message, model: ModelInfo | None
) -> Message:
    """It gets the best passages, unless the model can be left to search for itself.

    They are stored with it and never looked up again, so each later prompt begins as this one does.
    """
    question = replace(question, attachments=for_model(question.attachments, model), passages=())
    path = [*history, question]
    files = searched_files(path)
    if not files or (model and model.has_tools and lists_tools(path)):
        return question
    max_tokens = found_tokens(model.context_tokens if model else 0)
    found = library.search(files, _query(path), max_tokens)
    return replace(question, passages=found or library.index_of(files).beginnings(max_tokens))


def for_model(files: Sequence[Attachment], model: ModelInfo | None) -> tuple[Attachment, ...]:
    """Searched files come with tools if the model's template has a format for them."""
    has_tools = model is not None and model.has_tools
    return tuple(
        with_access(file, "tools" if has_tools else "passages") if is_searched(file) else file
        for file in files
    )


def _query(path: Sequence[Message]) -> str:
    questions = [message.content[-_MAX_QUERY_CHARACTERS:] for message in path if message.role == "user"]
    is_follow_up = len(terms_of(questions[-1])) < _MIN_TERMS
    return "\n".join(questions[-2:]) if is_follow_up else questions[-1]
