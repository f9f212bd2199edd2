"""Making a reply's proposer, from the texts that the reply is likely to repeat."""

from cache.branches import LEAD_IN_TOKENS
from cache.symbols import Symbols
from engine.native.heads_memory import HeadsMemory
from engine.sequences.lease import Lease
from engine.sequences.pool import SequencePool
from engine.speculation.acceptance import Acceptance
from engine.speculation.heads_proposer import HeadsProposer
from engine.speculation.proposal import Proposer
from engine.speculation.tree_proposer import TreeProposer

MAX_BRANCH_TOKENS = 24_000


def proposer_for(
    pool: SequencePool, lease: Lease, first_question_end: int, room: int, overall: Acceptance
) -> Proposer:
    """For the reply to the lease's prompt, which may have `room` tokens."""
    prompt = lease.claim.symbols
    tree = TreeProposer(_other_branches(pool, lease, prompt, first_question_end), prompt, room, overall)
    return HeadsProposer(tree, overall) if isinstance(pool.memory, HeadsMemory) else tree


def _other_branches(
    pool: SequencePool, lease: Lease, prompt: Symbols, first_question_end: int
) -> list[Symbols]:
    """From the model's memory and from the cache. The one that is most like the prompt comes last."""
    identity = lease.target.identity
    min_shared = min(first_question_end, len(prompt) // 2)  # chats that share less are unrelated
    shared = {each: each.shared_with(prompt) for each in pool.in_mode(identity) if each is not lease.sequence}
    resident = [
        sequence.symbols[max(0, shared[sequence] - LEAD_IN_TOKENS) :]
        for sequence in sorted(shared, key=lambda sequence: -shared[sequence])
        if min_shared <= shared[sequence] < len(sequence)
    ]
    branches = []
    room = MAX_BRANCH_TOKENS
    for branch in (*resident, *pool.cache.branches(identity, prompt, min_shared)):
        branches.append(branch[:room])
        room -= len(branches[-1])
    return branches[::-1]
