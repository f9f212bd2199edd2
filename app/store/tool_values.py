"""Tools and calls as they are stored. As in `values`, a new field needs a default and none may be renamed."""

from typing import Literal

from msgspec import Struct

# "sent" lasts until the result comes. If it is found later, nobody knows whether the call took effect.
# "cut" is a call that the model did not finish writing.
CallStatus = Literal["unrun", "sent", "done", "failed", "denied", "cut"]


class ToolRecord(Struct, frozen=True):
    """A tool's definition. A chat keeps its own copy, so that its prompt stays the same."""

    name: str  # as the model knows it, which includes its server's name
    description: str = ""
    parameters: str = "{}"  # a JSON schema
    own_name: str = ""  # as its server knows it
    server_id: str = ""  # in this computer's settings; empty in a chat that was imported


class CallRecord(Struct, frozen=True):
    """The message that holds a call has the result as its content."""

    id: str
    name: str
    arguments: str  # a JSON object, unless the model got it wrong
    status: CallStatus = "unrun"
    host: str = ""  # the other computer to which it was sent, if any


class ServerRecord(Struct, frozen=True):
    """An MCP server: a program to start, or an address. Its secrets are in the keyring."""

    id: str
    name: str
    command: str = ""
    args: tuple[str, ...] = ()
    cwd: str = ""
    url: str = ""  # without its query and its password
    is_sse: bool = False  # it speaks the older of the two HTTP transports
    secrets: tuple[str, ...] = ()  # the names under which the keyring has its values
    tools: tuple[ToolRecord, ...] = ()  # as it last listed them
    approvals: tuple[str, ...] = ()  # the fingerprints of the tools that are always allowed


class ToolLimits(Struct, frozen=True):
    call_seconds: int = 60
    rounds: int = 15  # of calls, between two messages of the user's
    result_characters: int = 20_000
