"""What the window says about servers and calls."""

from collections.abc import Sequence

from app.store.records import Message
from app.store.tool_values import ServerRecord, ToolRecord
from app.tools.config import foreign_host
from app.tools.loop import Stage

_MAX_NAMED = 6
_STAGES = {"connecting": "Reaching the server…", "approval": "Waiting for you", "running": "Running…"}
_STATUSES = {
    "unrun": "Not run",
    "sent": "No result came. It may have taken effect",
    "done": "",
    "failed": "Failed",
    "denied": "Denied",
    "cut": "Cut off, and not run",
}


def whereabouts(server: ServerRecord) -> str:
    """Branchline cannot see what a program on this computer does with a call."""
    if host := foreign_host(server.url):
        return f"Leaves this computer, for {host}."
    return "Goes to a program on this computer, which may itself use the internet."


def call_in_brief(message: Message, stage: Stage | None) -> str:
    assert message.call
    parts = (
        _STAGES[stage] if stage else _STATUSES[message.call.status],
        f"Sent to {message.call.host}" if message.call.host else "",
        "Edited" if message.edited else "",
    )
    return " · ".join(filter(None, parts))


def tools_in_brief(tools: Sequence[ToolRecord]) -> str:
    names = ", ".join(tool.name for tool in tools[:_MAX_NAMED])
    others = f" and {len(tools) - _MAX_NAMED:,} more" if len(tools) > _MAX_NAMED else ""
    off = (
        ""
        if all(tool.server_id for tool in tools)
        else ". To use them here, choose them in the chat's settings."
    )
    return f"Tools: {names}{others}{off}"


def counted(number: int) -> str:
    return "1 tool" if number == 1 else f"{number:,} tools"
