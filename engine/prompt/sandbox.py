"""Running a chat template, which is foreign code: with no reach outside, and bounds on time and memory."""

import json
import time
from collections.abc import Sized
from types import BuiltinMethodType
from typing import Any

import psutil
from jinja2 import TemplateSyntaxError, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment, safe_range
from jinja2.utils import Namespace

from engine.errors import TemplateError

RENDER_SECONDS = 10
RENDER_MIB = 512

_LOOK_SECONDS = 0.005  # between looks at the memory
_MAX_NUMBER_BITS = 2**16


class Sandbox(ImmutableSandboxedEnvironment):
    """The bounds are looked at on each call and each round of a loop."""

    intercepted_binops = frozenset({"*", "**"})

    def __init__(self, source: str, **constants: object) -> None:
        super().__init__(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols", _GenerationTag]
        )
        self.filters.update(tojson=_to_json, check_bounds=self._check_bounds)
        self._process = psutil.Process()
        self._deadline = self._next_look = self._most_bytes = 0.0
        self._verdicts: dict[tuple[type, str], bool] = {}
        try:
            tree = self.parse(source)
            for loop in list(tree.find_all(nodes.For)):
                _end_once_found(loop)
                check = nodes.Filter(nodes.ContextReference(), "check_bounds", [], [], None, None)
                loop.body.insert(0, nodes.ExprStmt(check))
            tree.set_lineno(1).set_environment(self)
            self._template = self.from_string(tree, constants)
        except TemplateSyntaxError as error:
            raise TemplateError(f"The chat template has an error on line {error.lineno}: {error}") from error

    def render(self, **values: object) -> str:
        self._next_look = time.monotonic() + _LOOK_SECONDS
        self._deadline = self._next_look + RENDER_SECONDS
        self._most_bytes = self._process.memory_info().rss + RENDER_MIB * 2**20
        try:
            return self._template.render(values)
        except MemoryError as error:
            raise TemplateError(
                f"The chat template takes too much memory (the limit is {RENDER_MIB} MiB)."
            ) from error
        except Exception as error:
            raise TemplateError(f"The chat template failed: {error}") from error

    def _check_bounds(self, _: Context) -> None:
        if (now := time.monotonic()) < self._next_look:
            return
        self._next_look = now + _LOOK_SECONDS
        if now > self._deadline:
            raise TimeoutError(f"it ran for more than {RENDER_SECONDS} seconds")
        _refuse_if(self._process.memory_info().rss > self._most_bytes)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Jinja decides by the type and the name alone, and slowly."""
        if (key := (type(obj), attr)) not in self._verdicts:
            self._verdicts[key] = super().is_safe_attribute(obj, attr, value)
        return self._verdicts[key]

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._check_bounds(context)
        if type(function) is BuiltinMethodType or function is Namespace or function is safe_range:
            # These bear none of the marks that Jinja would search them for, and want none of its keywords.
            kwargs.pop("_loop_vars", None)
            kwargs.pop("_block_vars", None)
            return function(*args, **kwargs)
        return super().call(context, function, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        """One of these can pass either bound in a single step."""
        for first, second in ((left, right), (right, left)):
            if isinstance(first, Sized) and isinstance(second, int):
                _refuse_if(8 * len(first) * second > RENDER_MIB * 2**20)
        if isinstance(left, int) and isinstance(right, int):
            _refuse_if(left.bit_length() * (right if operator == "**" else 1) > _MAX_NUMBER_BITS)
        return super().call_binop(context, operator, left, right)


def _end_once_found(loop: nodes.For) -> None:
    """Write the `break` that a search of the form `for i in range(...): if not state.found` leaves out.

    Once that test fails, nothing runs that could change it. Gemma 4 searches so from every message
    back to the first, which takes time in the square of the chat's length.
    """
    match loop:
        case nodes.For(
            target=nodes.Name(name=index),
            iter=nodes.Call(node=nodes.Name(name="range")),
            body=[
                nodes.If(
                    test=nodes.Not(node=nodes.Getattr(node=nodes.Name(name=state))), elif_=[], else_=[]
                ) as guard
            ],
            else_=[],
            test=None,
        ) if state not in (index, "loop"):
            guard.else_ = [nodes.Break()]


def _refuse_if(is_too_large: bool) -> None:
    if is_too_large:
        raise MemoryError


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter escapes for HTML, which no model was trained on."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


class _GenerationTag(Extension):
    """`{% generation %}` marks text for training, and means nothing here."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)
