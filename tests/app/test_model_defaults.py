"""The model's own sampling and levels of reasoning, through each interface."""

import json

from PySide6.QtCore import Qt

from app.cli import main
from app.settings import Preset, load_settings, save_settings
from app.store.values import SamplingRecord
from engine.chat import Sampling
from engine.prompt.template import CHATML
from tests.app.driver import complete
from tests.app.test_chat_settings import open_settings
from tests.models import recommending

WITH_LEVELS = "{% if reasoning_effort in ['low', 'high'] %}{{ reasoning_effort }} {% endif %}" + CHATML


def test_each_interface_samples_as_the_model_recommends_unless_told(app, tmp_path, capsys):
    greedy = recommending(tmp_path / "greedy.gguf", temp=0.0)
    app.workspace.models.load(str(greedy))
    app.limit_replies(12)
    in_window = app.send("a").content
    app.chats.new()
    assert app.send("a").content == in_window
    assert complete(app)["choices"][0]["message"]["content"] == in_window
    assert complete(app, temperature=2, seed=1)["choices"][0]["message"]["content"] != in_window
    ask = ["ask", "--model", str(greedy), "--data-dir", str(tmp_path / "asking"), "--max-tokens", "12"]
    for more, is_same in (([], True), (["--temperature", "2", "--seed", "1"], False)):
        capsys.readouterr()
        assert main([*ask, *more, "a"]) == 0
        assert (capsys.readouterr().out == f"{in_window}\n") == is_same


def test_the_form_shows_the_recommendation_and_stores_only_what_was_typed(app, tmp_path):
    app.workspace.models.load(str(recommending(tmp_path / "m.gguf", temp=0.6)))
    app.send("a")
    numbers = {name: setting.entry for name, setting in open_settings(app).form.sampling.settings.items()}
    assert (numbers["temperature"].text(), numbers["temperature"].placeholderText()) == ("", "0.6")
    app.qtbot.keyClicks(numbers["top_p"], "0,5")
    app.qtbot.keyClicks(numbers["seed"], "4x0")
    assert app.chats.current.chat.sampling == SamplingRecord(top_p=0.5, seed=40, max_tokens=8)


def test_the_effort_is_chosen_beside_the_message_box_and_stays_with_its_chat(traffic, app):
    choice = app.window.chat.composer.thinking
    assert choice.isHidden()
    app.reload(context=2048, template=WITH_LEVELS)
    app.until(choice.isVisible)
    assert [choice.itemData(index) for index in range(choice.count())] == ["", "low", "medium", "high"]
    app.qtbot.keyClick(choice, Qt.Key.Key_End)
    reply = app.send("a")
    app.workspace.pins.pin_up_to(reply, "Pinned")
    app.chats.new()
    app.send("a")
    assert [(each.chat.thinking, each.chat.effort) for each in traffic.generates] == [
        (True, "high"),
        (True, ""),
    ]
    app.restart()
    app.chats.new(*app.workspace.pins.all.values())
    assert app.window.chat.composer.thinking.currentText() == "Think: high"


def test_the_endpoint_passes_the_effort_on(app):
    app.reload(context=2048, template=WITH_LEVELS)
    plain, *others = (
        complete(app, **fields)["usage"]["prompt_tokens"]
        for fields in (
            {},
            {"reasoning_effort": "low"},
            {"reasoning_effort": "xhigh"},
            {"chat_template_kwargs": {"reasoning_effort": "high"}},
            {"reasoning_effort": "unknown"},
        )
    )
    assert [tokens - plain for tokens in others] == [len("low "), len("high "), len("high "), 0]


def test_settings_of_format_1_keep_what_the_user_changed(tmp_path):
    sampling = {"temperature": 0.3, "top_k": 40, "top_p": 0.95, "min_p": 0.05, "repeat_penalty": 1.0}
    models = {name: {"options": {"kv_type": name}} for name in ("f16", "q4_0")}
    stored = {
        "defaults": {"sampling": sampling},
        "presets": {"Mine": {"sampling": sampling}},
        "models": models,
    }
    path = tmp_path / "settings.json"
    path.write_text(json.dumps(stored))
    settings, notice = load_settings(path)
    assert (notice, settings.defaults.sampling) == ("", Sampling(temperature=0.3))
    assert settings.presets == {"Mine": Preset(sampling=Sampling(**sampling))}
    assert [known.options.kv_type for known in settings.models.values()] == ["auto", "q4_0"]
    save_settings(path, type(settings)(defaults=Preset(sampling=Sampling(top_k=40))))
    assert load_settings(path)[0].defaults.sampling.top_k == 40
