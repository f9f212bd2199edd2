"""A model's prediction heads, kept in step with each of its sequences.

The heads guess what follows a token from that token and the model's hidden row of the position before it.
Qwen's heads have a KV cache of their own, and must be given every token in that way. None of its cells
depends on an earlier one, so a gap, as at an image, only makes the guesses poorer. Gemma's heads read the
model's KV cache, and need only the last row.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cache.spans import State
from engine.native.context import Run
from engine.native.heads_context import BATCH_TOKENS, Guess, HeadsContext, Rows, Step
from engine.native.memory import WHOLE, RawMemory


class Question(NamedTuple):
    """What follows these tokens, which have been sampled and are not yet in the sequence?"""

    sequence: int
    unread: Sequence[int]
    max_tokens: int


@dataclass
class _Tail:
    """The end of one sequence."""

    position: int  # of the next token
    row: Rows  # the carried row, of the position before
    backlog: list[Step] = field(default_factory=list)  # the last steps, which have no cells yet
    taken_back: list[Step] = field(default_factory=list)  # the steps from `position` on that were undone


class Heads:
    """Tokens wait in a backlog until a proposal needs their cells, and then share its first pass."""

    def __init__(self, context: HeadsContext) -> None:
        self.context = context
        self._raw = RawMemory(context.handle)
        self._unknown_row = np.zeros(context.width, np.float32)  # as at the start, or after an image
        self._tails: defaultdict[int, _Tail] = defaultdict(lambda: _Tail(0, self._unknown_row))

    def follow(self, runs: Sequence[Run]) -> None:
        """Call it after each pass of the model, with the pass's runs in their order."""
        if not self.context.keeps_cells:
            runs = [_part_with_logits(run) for run in runs]
        rows = iter(self.context.model_rows(sum(len(run.tokens) for run in runs)))
        for run in runs:
            tail = self._tails[run.sequence]
            if len(tail.backlog) >= BATCH_TOKENS:
                self._catch_up(run.sequence)
            row = tail.row if tail.position == run.position else self._unknown_row
            for position, token in enumerate(run.tokens, run.position):
                tail.backlog.append(Step(run.sequence, position, token, row))
                row = next(rows)
            self._tails[run.sequence] = _Tail(run.position + len(run.tokens), row, tail.backlog)

    def propose(self, questions: Sequence[Question]) -> dict[int, list[Guess]]:
        """The guesses for each sequence. All sequences share a pass, and no guess leaves a cell behind."""
        proposals: dict[int, list[Guess]] = {question.sequence: [] for question in questions}
        limits = {question.sequence: question.max_tokens for question in questions}
        known: list[Step] = []
        steps: list[Step] = []
        for question in questions:
            if question.max_tokens > 0 and (unread := self._unread_steps(question)):
                known += self._take_backlog(question.sequence) + unread[:-1]
                steps.append(unread[-1])
        while steps:
            guesses = self.context.decode(known, steps)
            known = []
            for step, guess in zip(steps, guesses, strict=True):
                proposals[step.sequence].append(guess)
            steps = [
                self._step_after(step, guess)
                for step, guess in zip(steps, guesses, strict=True)
                if len(proposals[step.sequence]) < limits[step.sequence]
            ]
        for sequence in proposals:
            self._raw.remove(sequence, self._tails[sequence].position)
        return proposals

    def carried_row(self, sequence: int) -> Rows:
        return self._tails[sequence].row

    def carry(self, sequence: int, row: Rows) -> None:
        """Put back the row that was saved where the sequence now ends."""
        self._tails[sequence].row = row

    def end_at(self, sequence: int, position: int) -> None:
        """The model's sequence was rewound to here, or grew without tokens. Position 0 clears it.

        The carried row stays known only within the last pass.
        """
        tail = self._tails[sequence]
        self._raw.remove(sequence, position)
        if position == tail.position:
            return
        kept = [step for step in tail.backlog if step.position < position]
        undone = tail.backlog[len(kept) :]
        if position and undone and undone[0].position == position:
            self._tails[sequence] = _Tail(position, undone[0].row, kept, undone)
        else:
            self._tails[sequence] = _Tail(position, self._unknown_row, kept)

    def fork(self, source: int, target: int) -> None:
        """The two share their cells, as they do in the model."""
        self._catch_up(source)
        self._raw.copy(source, target)
        tail = self._tails[source]
        self._tails[target] = _Tail(tail.position, tail.row)

    def cut(self, sequence: int, start: int, end: int) -> State:
        scratch = self.context.scratch
        self._catch_up(sequence)
        self._raw.copy(sequence, scratch, start, end)
        state = self._raw.save(scratch, WHOLE)
        self._raw.remove(scratch)
        return state

    def graft(self, sequence: int, state: State) -> None:
        """After the last span, `end_at` must say where the sequence ends."""
        scratch = self.context.scratch
        self._catch_up(sequence)
        try:
            self._raw.load(scratch, state, WHOLE)
            self._raw.copy(scratch, sequence)
        finally:
            self._raw.remove(scratch)

    def reset(self) -> None:
        self._raw.reset()
        self._tails.clear()

    def _unread_steps(self, question: Question) -> list[Step]:
        """A step for each unread token, or none if the model has not yet given the rows that they need.

        A recurrent state takes back the whole of a pass whose proposal was rejected. The rows that the pass
        gave for its accepted tokens still hold.
        """
        tail = self._tails[question.sequence]
        *earlier, last = question.unread
        if not earlier:
            return [Step(question.sequence, tail.position, last, tail.row)]
        undone = tail.taken_back[: len(question.unread)]
        if [step.token for step in undone[:-1]] != earlier:
            return []
        return [*undone[:-1], undone[-1]._replace(token=last)]

    def _step_after(self, step: Step, guess: Guess) -> Step:
        """Heads that read the model's KV cache were trained to make every guess from the same position."""
        position = step.position + 1 if self.context.keeps_cells else step.position
        return Step(step.sequence, position, guess.token, guess.row)

    def _catch_up(self, sequence: int) -> None:
        self.context.decode(self._take_backlog(sequence))

    def _take_backlog(self, sequence: int) -> list[Step]:
        tail = self._tails[sequence]
        backlog = tail.backlog
        tail.backlog = []
        return backlog


def _part_with_logits(run: Run) -> Run:
    skipped = len(run.tokens) - run.outputs
    return Run(run.sequence, run.position + skipped, run.tokens[skipped:], run.outputs)
