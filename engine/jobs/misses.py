"""Why a reply had to read what came before it."""

from cache.cache import Cache
from cache.journal import EvictionReason
from cache.spans import Entry
from engine.chat import Chat
from engine.events import Miss
from engine.prompt.prompter import Prompt

# Reading this little again needs no explanation.
SLACK_TOKENS = 32

_BY_EVICTION_REASON = {
    EvictionReason.EVICTED: Miss.EVICTED,
    EvictionReason.SKIPPED: Miss.SKIPPED,
    EvictionReason.DAMAGED: Miss.DAMAGED,
    EvictionReason.UNLOADED: Miss.OTHER_MODEL,
}


def explain_miss(
    cache: Cache,
    chat: Chat,
    prompt: Prompt,
    target: Entry,
    reused: int,
    known: int,
    was_live: Entry | None,
) -> tuple[Miss | None, int]:
    """The cause, and the first turn that it affects. `known` tokens matched, and `reused` could be used."""
    reasons = cache.journal.take_fates(target.ids)
    index = next((i for i, mark in enumerate(prompt.marks) if mark.end > reused + SLACK_TOKENS), None)
    if index is None:
        return None, 0
    segment = chat.segments[index]
    identities = cache.identities_with_message(segment.id)
    if was_live and segment.id in was_live.ids:
        identities.add(was_live.identity)
    earlier = [reasons[segment.id] for segment in chat.segments[index:] if segment.id in reasons]
    if earlier:
        return _BY_EVICTION_REASON[earlier[0]], index
    if identities and target.identity not in identities:
        return Miss.OTHER_MODEL, index
    if segment.edited and not identities:
        return Miss.EDITED, index
    if known >= prompt.marks[index].end:
        return Miss.NO_CHECKPOINT, index
    if segment.id == chat.segments[-1].id:
        return None, 0
    if prompt.left_out:
        return Miss.TRIMMED, index
    return Miss.REWRITTEN if identities else Miss.COLD, index
