"""Asking a template for less or more reasoning. Which levels it has is found by trying them."""

from collections.abc import Callable, Mapping

from engine.chat import EFFORTS, USUAL_EFFORTS, nearest_effort

Variables = Mapping[str, object]

_EFFORT_NAMES = ("reasoning_effort", "reasoning_strength", "thinking_effort")
_NO_SUCH_LEVEL = "unheard-of"
THINKING: Variables = {"enable_thinking": True, "thinking": True}
_NOT_THINKING: Variables = {"enable_thinking": False, "thinking": False}
# For templates that know neither of those. The first that changes the prompt is used.
_OTHER_SWITCHES: tuple[Variables, ...] = (
    {"thinking_mode": "disabled"},
    {"thinking_budget": 0},
    {"disable_reasoning": True},
    {"reasoning_effort": "none"},
)


class EffortControl:
    def __init__(self, render: Callable[[Variables], str | None]) -> None:
        """`render` gives a sample prompt with these variables set, or None if the template refuses them."""
        self._render = render
        self._unknown_prompt = render(_at_level(_NO_SUCH_LEVEL))
        self.levels = self._find_levels()
        self._off = self._find_switch()

    @property
    def can_turn_off(self) -> bool:
        return self._off is not None

    def variables(self, thinking: bool, effort: str) -> Variables:
        """A level that the template lacks becomes its nearest, and so does off if it has no switch."""
        if not thinking:
            return self._off or {**(_at_level(self.levels[0]) if self.levels else {}), **_NOT_THINKING}
        level = nearest_effort(effort, self.levels)
        return _at_level(level) if level else THINKING

    @property
    def _prints_any_level(self) -> bool:
        return _NO_SUCH_LEVEL in (self._unknown_prompt or "")

    def _find_levels(self) -> tuple[str, ...]:
        """Levels that give the same prompt are one, under the most usual of their names."""
        if self._prints_any_level:
            return USUAL_EFFORTS
        names_by_prompt: dict[str, list[str]] = {}
        for level in EFFORTS:
            if (prompt := self._render(_at_level(level))) is not None:
                names_by_prompt.setdefault(prompt, []).append(level)
        levels = [
            nearest_effort("medium", names)
            for prompt, names in names_by_prompt.items()
            if prompt != self._unknown_prompt or "medium" in names  # the others it merely ignores
        ]
        return tuple(sorted(levels, key=EFFORTS.index)) if len(levels) > 1 else ()

    def _find_switch(self) -> Variables | None:
        no_effect = (None, self._render(THINKING))
        if self._render(_NOT_THINKING) not in no_effect:
            return _NOT_THINKING
        for switch in _OTHER_SWITCHES:
            is_only_printed = "reasoning_effort" in switch and self._prints_any_level
            if not is_only_printed and self._render({**_NOT_THINKING, **switch}) not in no_effect:
                return {**_NOT_THINKING, **switch}
        return None


def _at_level(level: str) -> Variables:
    return {**THINKING, **dict.fromkeys(_EFFORT_NAMES, level)}
