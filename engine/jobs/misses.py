"""Why a reply had to read what came before it."""

from cache.cache import Cache
from cache.journal import EvictionReason
from cache.spans import Entry
from engine.chat import Chat
from engine.events import Miss
from engine.prompt.prompter import Prompt
from engine.sequences.lease import Lease

# Reading this little again needs no explanation.
SLACK_TOKENS = 32

_BY_EVICTION_REASON = {
    EvictionReason.EVICTED: Miss.EVICTED,
    EvictionReason.SKIPPED: Miss.SKIPPED,
    EvictionReason.DAMAGED: Miss.DAMAGED,
    EvictionReason.UNLOADED: Miss.OTHER_MODEL,
}


def explain_miss(
    cache: Cache, chat: Chat, prompt: Prompt, lease: Lease, were_resident: list[Entry]
) -> tuple[Miss | None, int]:
    """The cause, and the first segment that it affects. The lease must be new."""
    target = lease.target
    reused = len(lease.sequence)
    reasons = cache.journal.eviction_reasons(target.ids)
    index = next((i for i, mark in enumerate(prompt.marks) if mark.end > reused + SLACK_TOKENS), None)
    if index is None:
        return None, 0
    segment = chat.segments[index]
    identities = cache.identities_with_message(segment.id)
    identities.update(entry.identity for entry in were_resident if segment.id in entry.ids)
    earlier = [reasons[segment.id] for segment in chat.segments[index:] if segment.id in reasons]
    if earlier:
        return _BY_EVICTION_REASON[earlier[0]], index
    if identities and target.identity not in identities:
        return Miss.OTHER_MODEL, index
    if segment.edited and not identities:
        return Miss.EDITED, index
    if lease.matched_tokens >= prompt.marks[index].end:
        return Miss.NO_CHECKPOINT, index
    if segment.id == chat.segments[-1].id:
        return None, 0
    if prompt.left_out:
        return Miss.TRIMMED, index
    return Miss.REWRITTEN if identities else Miss.COLD, index
