"""What becomes of a chat's title when the message that gave it is deleted."""

from app.store.message_tree import MessageTree
from app.store.outline import excerpt
from app.store.records import Message


def title_without(conversation: MessageTree, deleted: Message) -> str:
    """The title for the chat once this message and all that follows it are gone."""
    chat = conversation.chat
    doomed = {message.id for message in conversation.subtree([deleted])}
    questions = _first_questions(conversation)
    gone = [question for question in questions if question.id in doomed]
    left = [question for question in questions if question.id not in doomed]
    if not gone or any(_is_quoted(chat.title, question) for question in left):
        return chat.title
    is_made_from_it = not chat.titled_by_user and questions[0].id in doomed
    if is_made_from_it or any(_is_quoted(chat.title, question) for question in gone):
        return excerpt(left[0]) if left else ""
    return chat.title


def _first_questions(conversation: MessageTree) -> list[Message]:
    """The user's own first message on each branch, oldest first."""
    questions = []
    waiting = conversation.children(None)
    for message in waiting:
        if message.role == "user" and not message.pinned:
            questions.append(message)
        else:
            waiting += conversation.children(message.id)
    return sorted(questions, key=lambda question: question.created_at)


def _is_quoted(title: str, message: Message) -> bool:
    return title in (excerpt(message), " ".join(message.content.split()))
