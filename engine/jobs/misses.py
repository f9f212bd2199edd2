"""Why a reply had to read what came before it."""

from cache.cache import Cache
from cache.journal import Fate
from cache.spans import Holding
from engine.chat import Chat
from engine.events import Miss
from engine.prompt.prompter import Prompt

# Reading this little again needs no explanation.
SLACK_TOKENS = 32

_BY_FATE = {
    Fate.EVICTED: Miss.EVICTED,
    Fate.SKIPPED: Miss.SKIPPED,
    Fate.DAMAGED: Miss.DAMAGED,
    Fate.UNLOADED: Miss.OTHER_MODEL,
}


def explain_miss(
    cache: Cache,
    chat: Chat,
    prompt: Prompt,
    target: Holding,
    reused: int,
    known: int,
    was_live: Holding | None,
) -> tuple[Miss | None, int]:
    """The cause, and the first turn that it affects. `known` tokens matched, and `reused` could be used."""
    fates = cache.journal.take_fates(target.ids)
    index = next((i for i, mark in enumerate(prompt.marks) if mark.end > reused + SLACK_TOKENS), None)
    if index is None:
        return None, 0
    turn = chat.turns[index]
    identities = cache.identities_holding(turn.id)
    if was_live and turn.id in was_live.ids:
        identities.add(was_live.identity)
    earlier = [fates[turn.id] for turn in chat.turns[index:] if turn.id in fates]
    if earlier:
        return _BY_FATE[earlier[0]], index
    if identities and target.identity not in identities:
        return Miss.OTHER_MODEL, index
    if turn.edited and not identities:
        return Miss.EDITED, index
    if known >= prompt.marks[index].end:
        return Miss.NO_CHECKPOINT, index
    if turn.id == chat.turns[-1].id:
        return None, 0
    if prompt.left_out:
        return Miss.TRIMMED, index
    return Miss.REWRITTEN if identities else Miss.COLD, index
