"""The rule for an object's members.

llguidance would fix their order. A model that wrote one early could then never write those before it, and
it would fill in a required one in the wrong frame of mind. So each member has a bit in the rule's parameter.
"""

from collections.abc import Callable
from dataclasses import dataclass

from engine.calls.patterns import SPACE, any_of, literal
from engine.calls.schemas import Schema, properties_of, required_of
from engine.constraints.grammar import Grammar

MAX_TRACKED_MEMBERS = 64  # the bits of the parameter. Any further member is optional, and may be repeated.


@dataclass(frozen=True)
class Keys:
    """How a key is written. Each field but the last is a regular expression."""

    before: str
    after: str
    separator: str  # between two members
    undeclared: str  # any key that the schema does not name
    spell: Callable[[str], str] = str


def members_rule(grammar: Grammar, case: Schema, keys: Keys, value_rule: Callable[[object], str]) -> str:
    """Members that the schema does not name are allowed only if it says so, or names none."""
    properties = properties_of(case)
    values = {name: rule for name, schema in properties.items() if (rule := value_rule(schema))}
    others = case.get("additionalProperties", not properties or "patternProperties" in case)
    other_value = value_rule(others)
    required = min(MAX_TRACKED_MEMBERS, len(values.keys() & required_of(case)))
    first = grammar.new_name()
    rest = grammar.new_name()
    for rule, separator in ((first, ""), (rest, keys.separator)):
        before = f"{SPACE}{separator}{keys.before}"
        alternatives = [f'"" %if is_ones([0:{required}])' if required else '""']
        for bit, (name, value) in enumerate(values.items()):
            member = f"/{before}{literal(keys.spell(name))}{keys.after}/ {value}"
            if bit < MAX_TRACKED_MEMBERS:
                alternatives.append(f"{member} {rest}::set_bit({bit}) %if bit_clear({bit})")
            else:
                alternatives.append(f"{member} {rest}::_")
        if other_value:
            declared = any_of([*map(keys.spell, properties), ""])
            key = grammar.terminal(f"/{before}/ (/{keys.undeclared}/ & ~/{declared}/) /{keys.after}/")
            alternatives.append(f"{key} {other_value} {rest}::_")
        if len(alternatives) == 1:
            return '""'
        grammar.define(f"{rule}::_", alternatives)
    return f"{first}::0x0"
