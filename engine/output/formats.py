"""How each family of models marks its reasoning and its answer. One parser reads them all."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Headers:
    """For models that write a header of free form before each block, such as a channel and a recipient."""

    openings: tuple[str, ...]
    closing: str
    reasoning_pattern: str  # found in the header of a block that is not for the user


@dataclass(frozen=True)
class OutputFormat:
    opening: str  # of the reasoning
    closing: str
    answer_opening: str = ""
    answer_closings: tuple[str, ...] = ()
    speaker: str = ""  # stands before each block
    gap: str = ""  # between a marker and the text
    headers: Headers | None = None
    always_reasons: bool = False  # even if it does not write the opening
    may_reason_again: bool = False  # after its answer has begun
    sign: str = ""  # by which its template is known, if not by the opening

    @property
    def markers(self) -> tuple[str, ...]:
        every = (self.opening, self.closing, self.answer_opening, *self.answer_closings, self.speaker)
        return tuple(marker for marker in every if marker)

    def is_reasoning_after(self, prompt_end: str) -> bool:
        return self.always_reasons or prompt_end.rstrip().endswith(self.opening)

    def is_answering_after(self, prompt_end: str) -> bool:
        return bool(self.answer_opening) and prompt_end.rstrip().endswith(self.answer_opening)

    def written(self, prompt_end: str, reasoning: str, answer: str) -> str:
        """An unfinished reply, as the model would have written it after this prompt."""
        if self.is_answering_after(prompt_end):
            return answer
        speaker = "" if prompt_end.endswith(self.speaker) else self.speaker
        is_open = self.is_reasoning_after(prompt_end)
        text = reasoning if is_open or not reasoning else f"{speaker}{self.opening}{self.gap}{reasoning}"
        if answer and (is_open or reasoning):
            text += f"{self.gap}{self.closing}{self.gap * 2}"
            speaker = self.speaker
        return f"{text}{speaker}{self.answer_opening}{answer}" if answer else text


THINK = OutputFormat("<think>", "</think>", gap="\n")

# A template takes the formats whose sign it holds, and the first of those unless its prompt opens another.
FORMATS = {
    "gpt-oss, LLM-jp": OutputFormat(
        "<|channel|>analysis<|message|>",
        "<|end|>",
        "<|channel|>final<|message|>",
        ("<|end|>",),
        speaker="<|start|>assistant",
        headers=Headers(("<|start|>", "<|channel|>", "to="), "<|message|>", r"analysis|to=(?!assistant)"),
        may_reason_again=True,
    ),
    "Muse": OutputFormat(
        " to=self<|message|>",
        "<|eom|>",
        " to=user<|message|>",
        ("<|eom|>",),
        speaker="<|start|>assistant",
        headers=Headers(("<|start|>", "<|message|>", "to="), "<|message|>", r"to=(?!user|commentary)"),
        may_reason_again=True,
    ),
    "Solar": OutputFormat(
        "<|think|>",
        "<|end|>",
        "<|content|>",
        ("<|end|>",),
        speaker="<|begin|>assistant",
        may_reason_again=True,
        sign="<|begin|>assistant<|think|>",
    ),
    "Inkling": OutputFormat(
        "<|content_thinking|>",
        "<|end_message|>",
        "<|content_text|>",
        ("<|end_message|>",),
        speaker="<|message_model|>",
        may_reason_again=True,
    ),
    "Kimi K3": OutputFormat(
        "<|open|>think<|sep|>",
        "<|close|>think<|sep|>",
        "<|open|>response<|sep|>",
        ("<|close|>response<|sep|>", "<|close|>message<|sep|>"),
    ),
    "Gemma 4": OutputFormat(
        "<|channel>thought", "<channel|>", answer_closings=("<channel|>",), gap="\n", may_reason_again=True
    ),
    "Command R7B": OutputFormat(
        "<|START_THINKING|>",
        "<|END_THINKING|>",
        "<|START_RESPONSE|>",
        ("<|END_RESPONSE|>",),
        sign="<|START_RESPONSE|>",
    ),
    "Cohere 2": OutputFormat("<|START_THINKING|>", "<|END_THINKING|>", "<|START_TEXT|>", ("<|END_TEXT|>",)),
    "Apriel": OutputFormat(
        "Here are my reasoning steps:",
        "[BEGIN FINAL RESPONSE]",
        answer_closings=("[END FINAL RESPONSE]",),
        gap="\n",
        always_reasons=True,
        sign="[BEGIN FINAL RESPONSE]",
    ),
    "Granite 3": OutputFormat(
        "<think>", "</think>", "<response>", ("</response>",), sign="<response></response>"
    ),
    "Qwen3 ASR": OutputFormat("", "<asr_text>", always_reasons=True, sign="<asr_text>"),
    "K2 Horizon": OutputFormat("<ifm|think>", "</ifm|think>"),
    "K2 Horizon, fast": OutputFormat("<ifm|think_fast>", "</ifm|think_fast>"),
    "K2 Horizon, faster": OutputFormat("<ifm|think_faster>", "</ifm|think_faster>"),
    "Apertus": OutputFormat("<|inner_prefix|>", "<|inner_suffix|>"),
    "Hy3": OutputFormat("<think:opensource>", "</think:opensource>"),
    "Seed": OutputFormat("<seed:think>", "</seed:think>", gap="\n"),
    "MiniMax M3": OutputFormat("<mm:think>", "</mm:think>", gap="\n"),
    "Mistral": OutputFormat("[THINK]", "[/THINK]", gap="\n"),
}


def formats_of(template_text: str) -> list[OutputFormat]:
    """Many models write think tags although their template never mentions them."""
    return [format for format in FORMATS.values() if (format.sign or format.opening) in template_text] or [
        THINK
    ]
