"""The chat's settings, beside the chat."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from app.store.values import SamplingRecord
from app.ui.dialogs.sampling_form import SamplingForm
from app.ui.panel.settings_pane import SettingsPane
from engine.chat import Sampling


def open_settings(app):
    app.press("Ctrl+I")
    return app.window.findChild(SettingsPane)


def test_a_field_that_says_no_limit_takes_40(app):
    app.limit_replies(0)
    field = open_settings(app).form.sampling.settings["max_tokens"].entry
    assert (field.text(), field.placeholderText()) == ("", "No limit")
    app.qtbot.mouseClick(field, Qt.MouseButton.LeftButton)
    app.qtbot.keyClicks(field, "40")
    assert (field.text(), app.chats.current.chat.sampling) == ("40", SamplingRecord(max_tokens=40))


def test_the_settings_stay_open_and_follow_the_chat(traffic, app):
    pane = open_settings(app)
    dry = pane.form.sampling.settings["dry_multiplier"]
    dry.slider.setValue(16)
    first = app.send("a").chat_id
    app.chats.new()
    assert (pane.isVisible(), dry.entry.text(), app.chats.current.chat.sampling) == (True, "", None)
    app.send("a")
    assert [request.sampling.dry_multiplier for request in traffic.generates] == [0.8, None]
    app.restart()
    app.chats.open(first)
    dry = open_settings(app).form.sampling.settings["dry_multiplier"]
    assert (dry.entry.text(), dry.isVisible()) == ("0.8", True)
    app.click("Reset: DRY strength")
    assert (app.chats.current.chat.sampling.dry_multiplier, dry.slider.value()) == (None, 0)


def test_a_system_prompt_waits_in_its_own_chat_until_it_is_applied(app):
    first = app.fill("a river", "a stone")[0].chat_id
    pane = open_settings(app)
    pane.form.prompt.setPlainText("be brief")
    app.chats.new()
    assert (pane.form.prompt.text, "Not applied yet" in app.texts()) == ("", False)
    app.chats.open(first)
    assert (pane.form.prompt.text, app.path[0].role) == ("be brief", "user")
    app.click("Apply", pane)
    assert [message.content for message in app.path] == ["be brief", "a river", "a stone"]
    assert "Not applied yet" not in app.texts()


def test_a_slider_does_not_make_a_prompt_with_windows_line_breaks_look_edited(app):
    app.message_actions.set_system_prompt("one\r\ntwo")
    open_settings(app).form.sampling.settings["temperature"].slider.setValue(3)
    chat = app.chats.current.chat
    assert (chat.sampling.temperature, chat.edits) == (0.15, {})


def test_the_box_of_the_system_prompt_is_as_tall_as_its_text(app):
    app.message_actions.set_system_prompt("You are a careful editor of long manuscripts. " * 7)
    box = open_settings(app).form.prompt
    app.until(lambda: box.height() > 7 * box.fontMetrics().lineSpacing())
    app.until(lambda: box.verticalScrollBar().maximum() == 0)
    box.setPlainText("short")
    app.until(lambda: box.height() < 5 * box.fontMetrics().lineSpacing())


@pytest.mark.parametrize("strings", [("\nUser:", "END"), ("\\n", "\\end{document}", " ", "a\\")])
def test_stop_strings_come_back_as_they_were(qtbot, strings):
    sampling = Sampling(stop_strings=strings)
    assert SamplingForm(None, sampling).sampling == sampling


def test_a_stop_string_ends_the_reply(app):
    app.limit_replies(40)
    form = open_settings(app).form.sampling
    form.settings["temperature"].entry.setText("0")
    whole = app.send("a river").content
    stop = whole.strip()[len(whole.strip()) // 2 :][:3]
    form.stop_strings.setPlainText(stop.replace("\\", "\\\\").replace("\n", "\\n"))
    app.press("Ctrl+R")
    app.settle()
    assert app.path[-1].content.strip() == whole[: whole.index(stop)].strip() != whole.strip()


def test_scrolling_past_a_slider_or_a_drop_down_leaves_it_alone(app):
    form = open_settings(app).form
    before = form.preset
    nothing = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False)
    form.thinking.show_choice(True, "", None)
    for control in (form.sampling.settings["temperature"].slider, form.thinking):
        QApplication.sendEvent(
            control, QWheelEvent(QPointF(), QPointF(), QPoint(), QPoint(0, -120), *nothing)
        )
    assert form.preset == before
