"""How each family of models writes a tool call, in the notation of `patterns`."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from engine.calls.patterns import markers_in

GEMMA_QUOTE = '<|"|>'
RESULT_TAGS = ("<tool_response>", "</tool_response>")  # around a result that is given as the user's text


class Notation(Enum):
    """Of arguments that are written as one value."""

    JSON = auto()  # {"city": "Oslo"}
    PYTHON = auto()  # (city='Oslo')
    GEMMA = auto()  # {city:<|"|>Oslo<|"|>}


@dataclass(frozen=True)
class Tags:
    """Each argument stands between tags: a string as it is, and any other value as JSON."""

    opening: str  # its `$word`, if it has one, tells whether the value is a string
    closing: str  # not a pattern: the value ends where exactly this first stands
    padding: str = ""  # on each side of the value, and not part of it
    escapes_keys: bool = False  # as XML does an attribute


@dataclass(frozen=True)
class CallFormat:
    """A reply's calls are: opening, then head, arguments and tail with a separator between, then closing."""

    head: str
    arguments: Notation | Tags = Notation.JSON
    tail: str = ""
    opening: str = ""
    separator: str = ""
    closing: str = ""
    afterword: str = ""  # may follow the closing
    triggers: tuple[str, ...] = ()  # these begin the calls anywhere in an answer
    leading_triggers: tuple[str, ...] = ()  # these only before an answer's first word
    ends_reasoning: bool = False  # the model may begin a call without closing its reasoning
    sign: str = ""  # that its template must print, if its calls have no tag to know it by

    @property
    def patterns(self) -> tuple[str, ...]:
        if isinstance(self.arguments, Tags):
            inner: tuple[str, ...] = (self.arguments.opening, self.arguments.closing)
        else:
            inner = (GEMMA_QUOTE,) if self.arguments is Notation.GEMMA else ()
        return (self.opening, self.head, *inner, self.tail, self.separator, self.closing, self.afterword)

    @property
    def markers(self) -> list[str]:
        return [marker for pattern in self.patterns for marker in markers_in(pattern)]


def _dsml(block: str, gap: str = "") -> CallFormat:
    """DeepSeek changes the names of its tags with each version."""
    prefix = f"｜DSML｜{gap}"
    return CallFormat(
        f'<{prefix}invoke name="$name">',
        Tags(f'<{prefix}parameter name="$key" string="$word">', f"</{prefix}parameter>"),
        f"</{prefix}invoke>",
        opening=f"<{prefix}{block}>",
        closing=f"</{prefix}{block}>",
        triggers=(f"<{prefix}{block}>",),
    )


def _listed(opening: str, closing: str, trigger: str) -> CallFormat:
    """A JSON array of calls."""
    return CallFormat(
        f"{{ {_NAME_AND_ARGUMENTS}",
        tail='((, "id" : "$id" ))}',
        opening=f"{opening} [",
        separator=",",
        closing=f"]{closing}",
        triggers=(trigger,),
    )


_NAME_AND_ARGUMENTS = '"name": "$name", "arguments": '
_LLAMA_NAME = '((<|python_tag|>)){(( "type": "function",)) "name": "$name"'
_HARMONY_RECIPIENT = "((<|start|>assistant))((<|channel|>$word)) to=functions.$name"
_MUSE_RECIPIENT = "((<|start|>assistant)) to=$name<|message|>"
_INKLING_RECIPIENT = "((<|message_model|>))$name<|content_invoke_tool_json|>"

# Models whose template has no tools are taught this format, which more of them have seen than any other.
HERMES = CallFormat(
    f"<tool_call>\n{{(( )){_NAME_AND_ARGUMENTS}",
    tail="}\n</tool_call>",
    separator="\n",
    triggers=("<tool_call>",),
)

LFM = CallFormat(
    "$name",
    Notation.PYTHON,
    opening="<|tool_call_start|>[",
    separator=", ",
    closing="]<|tool_call_end|>",
    triggers=("<|tool_call_start|>",),
)

_DEEPSEEK = CallFormat(
    "<｜tool▁call▁begin｜>$name<｜tool▁sep｜>",
    tail="<｜tool▁call▁end｜>",
    opening="<｜tool▁calls▁begin｜>",
    closing="<｜tool▁calls▁end｜>",
    triggers=("<｜tool▁calls▁begin｜>",),
)

# A template has the first format that reads back a call as it prints one.
CALL_FORMATS = {
    "Hermes": HERMES,
    "Qwen XML": CallFormat(
        "((<tool_call>\n))<function=$name>",
        Tags("<parameter=$key>", "</parameter>\n", padding="\n"),
        "</function>\n</tool_call>",
        triggers=("<tool_call>", "<function=$name>"),  # Qwen3-Coder often leaves out the first
        ends_reasoning=True,
    ),
    "Gemma 4": CallFormat(
        "<|tool_call>call:$name", Notation.GEMMA, "<tool_call|>", triggers=("<|tool_call>",)
    ),
    "Harmony": CallFormat(
        f"{_HARMONY_RECIPIENT} ((<|channel|>$word)) ((<|constrain|>)) ((json))<|message|>",
        separator="<|end|>",
        afterword="<|call|>",
        leading_triggers=(_HARMONY_RECIPIENT.removesuffix(".$name"),),
    ),
    "Mistral": CallFormat("[TOOL_CALLS]$name(([CALL_ID]$id))[ARGS]", triggers=("[TOOL_CALLS]",)),
    "Mistral Nemo": _listed("[TOOL_CALLS]", "", "[TOOL_CALLS]"),
    "GLM": CallFormat(
        "<tool_call>$name",
        Tags("<arg_key>$key</arg_key>\n<arg_value>", "</arg_value>"),
        "</tool_call>",
        triggers=("<tool_call>",),
    ),
    "DeepSeek V3": replace(
        _DEEPSEEK,
        head="<｜tool▁call▁begin｜>function<｜tool▁sep｜>$name\n```json\n",
        tail="\n```<｜tool▁call▁end｜>",
    ),
    "DeepSeek V3.1": _DEEPSEEK,
    "DeepSeek V3.2": _dsml("function_calls"),
    "DeepSeek V4": _dsml("tool_calls"),
    "DeepSeek V4.1": _dsml("calls", gap=" "),
    "Nemotron Nano 2": _listed("<TOOLCALL>", "</TOOLCALL>", "<TOOLCALL>"),
    "LFM": LFM,
    "Kimi K2": CallFormat(
        "<|tool_call_begin|>((functions.))$name:$id <|tool_call_argument_begin|>",
        tail="<|tool_call_end|>",
        opening="<|tool_calls_section_begin|>",
        closing="<|tool_calls_section_end|>",
        triggers=("<|tool_calls_section_begin|>",),
    ),
    "Kimi K3": CallFormat(
        '<|open|>call tool="$name" index="$id"<|sep|>',
        Tags(
            '<|open|>argument key="$key" type="$word"<|sep|>', "<|close|>argument<|sep|>", escapes_keys=True
        ),
        "<|close|>call<|sep|>",
        opening="((<|open|>response<|sep|>))((<|close|>response<|sep|>))<|open|>tools<|sep|>",
        closing="<|close|>tools<|sep|>",
        triggers=("<|open|>tools<|sep|>",),
    ),
    "Seed": CallFormat(
        "<seed:tool_call>\n<function=$name>",
        Tags("<parameter=$key>", "</parameter>\n"),
        "</function>\n</seed:tool_call>",
        triggers=("<seed:tool_call>",),
    ),
    "MiniMax M1": CallFormat(
        f"{{ {_NAME_AND_ARGUMENTS}",
        tail="}",
        opening="<tool_calls>",
        closing="</tool_calls>",
        triggers=("<tool_calls>",),
    ),
    "MiniMax M2": CallFormat(
        '<invoke name="$name">',
        Tags('<parameter name="$key">', "</parameter>\n"),
        "</invoke>",
        opening="<minimax:tool_call>",
        closing="</minimax:tool_call>",
        triggers=("<minimax:tool_call>",),
    ),
    "Apriel": _listed("<tool_calls>", "</tool_calls>", "<tool_calls>"),
    "Apertus": CallFormat(
        '{"$name": ',
        tail="}",
        opening="<|tools_prefix|>[",
        separator=",",
        closing="]<|tools_suffix|>",
        triggers=("<|tools_prefix|>",),
    ),
    "Cohere": CallFormat(
        '{"tool_call_id": "$id", "tool_name": "$name", "parameters": ',
        tail="}",
        opening="<|START_ACTION|>[",
        separator=",",
        closing="]<|END_ACTION|>",
        triggers=("<|START_ACTION|>",),
    ),
    "Functionary": CallFormat("<function=$name>", tail="</function>", triggers=("<function=$name>",)),
    "GigaChat 3.1": CallFormat(
        f"<|function_call|>{{{_NAME_AND_ARGUMENTS}", tail="}", triggers=("<|function_call|>",)
    ),
    "Hy3": CallFormat(
        "<tool_call:opensource>$name<tool_sep:opensource>",
        Tags(
            "<arg_key:opensource>$key</arg_key:opensource>\n<arg_value:opensource>", "</arg_value:opensource>"
        ),
        "</tool_call:opensource>",
        opening="<tool_calls:opensource>",
        closing="</tool_calls:opensource>",
        triggers=("<tool_calls:opensource>",),
    ),
    "Inkling": CallFormat(
        f'{_INKLING_RECIPIENT}{{"name": "$name", "args": ',
        tail="}<|end_message|>",
        leading_triggers=(_INKLING_RECIPIENT,),
    ),
    "K2 Horizon": CallFormat(
        "<ifm|tool_call>$name",
        Tags("<ifm|arg_key>$key</ifm|arg_key>\n<ifm|arg_value>", "</ifm|arg_value>"),
        "</ifm|tool_call>",
        opening="<ifm|tool_calls>",
        closing="</ifm|tool_calls>",
        triggers=("<ifm|tool_calls>",),
    ),
    "Muse": CallFormat(
        f'{_MUSE_RECIPIENT}<atem:function_calls>\n<atem:invoke name="$name">',
        Tags('<atem:parameter name="$key">', "</atem:parameter>"),
        "</atem:invoke>\n</atem:function_calls>",
        separator="<|eom|>",
        leading_triggers=(_MUSE_RECIPIENT,),
    ),
    "Solar": CallFormat(
        "<|tool_call:begin|>$id<|tool_call:name|>$name<|tool_call:args|>",
        tail="<|tool_call:end|>",
        opening="((<|begin|>assistant))<|tool_calls|>",
        triggers=("((<|begin|>assistant))<|tool_calls|>",),
    ),
    # These two have no tag of their own, and so would match the calls of several others.
    "Llama 3": CallFormat(
        f'{_LLAMA_NAME}, "$word": ',  # the word is "parameters" or "arguments"
        tail="}",
        triggers=("<|python_tag|>",),
        leading_triggers=(f'{_LLAMA_NAME}, "$word": {{',),
        sign="<|start_header_id|>",
    ),
    "Llama 4": CallFormat(
        "$name",
        Notation.PYTHON,
        opening="((<|python_start|>))[",
        separator=",",
        closing="]",
        afterword="<|python_end|>",
        triggers=("<|python_start|>",),
        leading_triggers=("[$name(",),
        sign="<|header_start|>",
    ),
}
