"""The open chat's branches as rows of the sidebar, in the map's order."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from app.control.chat_list import ChatList
from app.store.outline import label_among_siblings, outline
from app.ui.rows import Row
from cache.report import Place

INDENT = 16


def branch_rows(chats: ChatList, place_of: Callable[[str], Place], indent: int, limit: int) -> Iterator[Row]:
    """Past the limit, only named branches and the one on view are shown."""
    conversation = chats.current
    runs = [run for run in outline(conversation, unfolded=chats.unfolded) if run.is_leaf]
    if len(runs) < 2 and not any(run.fold for run in runs):
        return
    hidden_count = 0
    for number, run in enumerate(runs):
        leaf = run.messages[-1]
        is_on_view = leaf.id == conversation.chat.tip_id
        if number >= limit and not is_on_view and not run.name:
            hidden_count += 1
            continue
        row = Row(
            "branch",
            leaf.branch_name or label_among_siblings(conversation, run.messages[0]),
            leaf.id,
            icon="check" if is_on_view else "",
            place=place_of(leaf.id),
            indent=indent,
            is_dim=not is_on_view,
        )
        if run.is_folded:
            yield replace(row, kind="fold", trailing=f"×{len(run.fold):,}", expanded=False)
        else:
            yield replace(row, expanded=True) if run.fold[:1] == (leaf,) else row
    if hidden_count:
        yield Row("more", f"Show {hidden_count:,} more", conversation.chat.id, indent=indent, is_dim=True)
