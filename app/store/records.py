"""The rows of the database, as values."""

import time
from datetime import datetime
from typing import Literal
from uuid import uuid4

from msgspec import Struct, field

from app.store.tool_values import CallRecord, ToolRecord
from app.store.values import AdapterRecord, Role, SamplingRecord, StatsRecord, SummaryRecord

State = Literal["done", "streaming", "interrupted", "failed"]
# How the model gets a file: all of it, its best passages with each question, or tools to search and read it.
Access = Literal["whole", "passages", "tools"]
ENDPOINT_PREFIX = "endpoint:"  # of the ids of messages that came through the endpoint, and are not stored
PIN_DRAFT_PREFIX = "draft:"


def new_id() -> str:
    return uuid4().hex


def is_plausible_time(seconds: float) -> bool:
    """Windows has no dates before 1970 or after 3000."""
    return 0 < seconds < 3e10


class Attachment(Struct, frozen=True):
    name: str
    text: str = ""
    image: bytes = b""  # a PNG or JPEG file, in place of text
    notice: str = ""  # what of the file is missing or uncertain
    encoding: str = ""  # named only if it is in doubt, or was chosen
    source: bytes = b""  # the file itself, if the user may want it read in another way
    directory: str = ""  # on disk, to which the name is relative; empty if it came from no file
    digest: str = ""  # of the file's bytes when it was read, by which a change is noticed
    access: Access = "whole"
    page_starts: tuple[int, ...] = ()  # where each page begins in the text, if the file has pages


class Passage(Struct, frozen=True):
    """A part of a searched file, as the model was given it."""

    name: str  # of the file
    text: str
    start: int = 0  # in the file's text
    place: str = ""  # such as "page 12"


class Draft(Struct, frozen=True):
    text: str = ""
    attachments: tuple[Attachment, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.text.strip() or self.attachments)


class Message(Struct, frozen=True):
    role: Role
    content: str
    reasoning: str = ""
    attachments: tuple[Attachment, ...] = ()
    id: str = field(default_factory=new_id)
    chat_id: str = ""
    parent_id: str | None = None
    created_at: float = field(default_factory=time.time)
    state: State = "done"
    error: str = ""
    edited: bool = False
    pinned: bool = False  # it came from a pin
    stats: StatsRecord | None = None
    branch_name: str = ""  # of the branch that ends here, while it is a leaf
    visited_at: float = 0
    section_name: str = ""  # of the map's row that holds this message, if more rows hang from it
    passages: tuple[Passage, ...] = ()  # that were found for this question, or that this tool's result quotes
    summary: SummaryRecord | None = None  # written after this reply
    tools: tuple[ToolRecord, ...] = ()  # of every branch that begins with this message
    call: CallRecord | None = None  # only, and always, in a message whose role is "tool"


class ChatRecord(Struct, frozen=True):
    id: str = field(default_factory=new_id)
    title: str = ""  # empty until the first message is sent
    titled_by_user: bool = False
    date: datetime = field(default_factory=datetime.now)  # what its prompts call today
    updated_at: float = field(default_factory=time.time)
    tip_id: str | None = None  # the last message on view
    starred: bool = False
    archived: bool = False
    thinking: bool = True
    sampling: SamplingRecord | None = None  # None: the default in the settings
    steering: tuple[AdapterRecord, ...] = ()
    draft: Draft | None = None
    effort: str = ""  # of reasoning; empty leaves it to the model
    edits: dict[str, str] = field(default_factory=dict)  # unsent text, by the id of the message it changes
    is_blank: bool = False  # it is as it was made, but for unsent text
    pin_id: str = ""  # of the pin that it was started from, which may since have been released
    folder_id: str = ""  # a chat whose folder no longer exists is in none
    scroll_id: str = ""  # the message at the top of the transcript; empty for its end
    scroll_offset: int = 0  # pixels into that message
    approvals: tuple[str, ...] = ()  # the fingerprints of the tools that may run in it without a question


class ChatFolder(Struct, frozen=True):
    name: str
    id: str = field(default_factory=new_id)
    is_collapsed: bool = False


class PinRecord(Struct, frozen=True):
    """Has its own copy of its messages, and gives each chat started from it another."""

    name: str
    messages: tuple[Message, ...]
    id: str = field(default_factory=new_id)
    date: datetime = field(default_factory=datetime.now)
    thinking: bool = True
    effort: str = ""
    sampling: SamplingRecord | None = None  # None: the default in the settings
    greetings: tuple[str, ...] = ()  # a chat opens with the first, and has the others as its siblings
    model: str = ""  # the path of the one that its chats are started with; empty for any
    is_collapsed: bool = False  # the sidebar hides its chats
    is_held: bool = (
        True  # by the cache. If not, it is only a beginning for chats, which are cached as any are
    )


class PinDraft(Struct, frozen=True):
    """What the pin dialog holds and has not saved. An empty one is not stored."""

    id: str = ""
    name: str = ""
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    sampling: SamplingRecord | None = None
    greetings: tuple[str, ...] = ()
    model: str = ""
    tools: tuple[ToolRecord, ...] = ()


def pin_draft_id(pin_id: str) -> str:
    return f"{PIN_DRAFT_PREFIX}{pin_id}"


def pin_draft_of(pin: PinRecord, system: Message) -> PinDraft:
    return PinDraft(
        "", pin.name, system.content, system.attachments, pin.sampling, pin.greetings, pin.model, system.tools
    )
