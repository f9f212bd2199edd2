"""The sandbox's short cuts change how long a template takes, and nothing that it writes."""

import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from engine.errors import TemplateError
from engine.messages import Segment
from engine.prompt.sandbox import Sandbox
from engine.prompt.template import Template
from tests.rig import DATE

SEARCH = "{% set s = namespace(found=false) %}{% for i in range(5) %}{% if not s.found %}{{ i }}"
FOUND = "{% set s.found = i == 1 %}"


def turns(count):
    roles = ("user", "assistant")
    return [Segment("", roles[n % 2], f"Text {n}", reasoning=f"Plan {n}" * (n % 2)) for n in range(count)]


def test_every_template_writes_what_it_would_without_short_cuts(upstream, monkeypatch):
    def rendered():
        for path in sorted((upstream / "templates").glob("*.jinja")):
            try:
                yield Template(path.read_text("utf-8")).render(
                    [Segment("", "system", "Rules"), *turns(7)], DATE, True
                )
            except TemplateError:
                yield None

    quick = list(rendered())
    monkeypatch.setattr("engine.prompt.sandbox._end_once_found", lambda loop: None)
    for name in ("call", "is_safe_attribute"):
        monkeypatch.delattr(Sandbox, name)
    assert quick == list(rendered())
    assert sum(map(bool, quick)) > 70


@pytest.mark.parametrize(
    "source",
    [
        SEARCH + FOUND + "{% endif %}{% endfor %}",
        SEARCH + FOUND + "{% else %}-{% endif %}{% endfor %}",
        SEARCH + FOUND + "{% elif i == 3 %}-{% endif %}{% endfor %}",
        SEARCH + FOUND + "{% endif %}-{% endfor %}",
        SEARCH.replace("false", "true") + "{% endif %}{% else %}empty{% endfor %}",
        "{% for i in range(5) %}{% if not loop.first %}{{ i }}{% endif %}{% endfor %}",
        "{% for i in range(-2, 3) %}{% if not i.real %}{{ i }}{% endif %}{% endfor %}",
        "{% for i in range(2) %}{{ 'a b c'.split(' ', maxsplit=1) }}{{ 'a b c'.split(' ') }}{% endfor %}",
    ],
)
def test_a_loop_ends_early_only_where_the_rest_would_do_nothing(source):
    assert Sandbox(source).render() == ImmutableSandboxedEnvironment().from_string(source).render()


def test_gemma_4_takes_steps_in_proportion_to_the_chat(upstream, monkeypatch):
    steps = []
    monkeypatch.setattr(Sandbox, "_check_bounds", lambda *_: steps.append(1))
    template = Template((upstream / "templates" / "google-gemma-4-31B-it.jinja").read_text("utf-8"))

    def steps_for(count):
        steps.clear()
        template.render(turns(count), DATE, True)
        return len(steps)

    assert 0 < steps_for(1001) < 11 * steps_for(101)


def test_an_endless_template_is_cut_off(monkeypatch):
    monkeypatch.setattr("engine.prompt.sandbox.RENDER_SECONDS", 0.01)
    with pytest.raises(TemplateError, match="ran for more than"):
        Template("{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}")
