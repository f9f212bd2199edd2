import re

from PySide6.QtCore import QMimeData, Qt, QUrl

from app.settings import KnownModel
from app.ui.sidebar.menus import pin_entries
from cache.report import Place
from tests.models import prose


def pin_row(app):
    return next((row for row in app.window.sidebar.list.rows if row.kind == "pin"), None)


def test_pinning_a_conversation_and_starting_from_it(app):
    app.click("Pin up to here", app.view(app.send(prose(500, 0))))
    app.answer_name("Manual")
    app.until(lambda: pin_row(app) and pin_row(app).place == "in RAM")
    assert "MiB" in pin_row(app).trailing
    app.chats.delete(app.chats.current.chat.id)
    app.restart()
    app.choose("pin", "Manual")
    assert app.window.chat.header.pin.text() == "· from the pin Manual"
    assert app.send("a").stats.read_tokens < 32
    pin_entries(app.window, app.workspace, pin_row(app).id)["Release"]()
    app.workspace.notices.confirm_deletion()
    app.until(lambda: not any(held.pinned for held in app.cache.held))
    assert (app.sidebar("pin"), len(app.path)) == ([], 4)


def test_editing_a_project_leaves_its_chats_as_they_were(app, tmp_path):
    (tmp_path / "guide.md").write_text(prose(800, 0))
    app.press("Ctrl+P")
    app.dialog.instructions.setPlainText("old rules")
    app.dialog.add_files([tmp_path / "guide.md"])
    app.until(app.dialog.confirm.isEnabled)
    app.click("Pin", app.dialog)
    app.until(lambda: pin_row(app) and pin_row(app).place == "in RAM")
    app.choose("pin", "guide")
    assert app.send("a").stats.read_tokens < 32
    pin_entries(app.window, app.workspace, pin_row(app).id)["Edit…"]()
    app.dialog.instructions.setPlainText("new rules")
    app.click("Save", app.dialog)
    assert app.path[0].content == "old rules"
    app.choose("pin", "guide")
    assert app.path[0].content == "new rules"
    assert app.send("a").stats.reused_tokens > 750


def test_a_pin_that_cannot_fit_is_refused_with_the_numbers(app):
    app.restart(ram_mib=1)
    app.workspace.pins.pin_up_to(app.fill(prose(2000, 0), "a")[1], "Large")
    app.until(lambda: "2.0 MiB, larger than the 1.0 MiB budget" in app.texts())
    assert app.sidebar("pin") == []


def test_sliders_apply_at_once_and_persist(app):
    app.press("Ctrl+,")
    dials = app.dialog.cache.dials
    figures = app.window.panel.figures
    assert "tokens of this model" in dials["ram_mib"].help.text()
    dials["slots"].slider.setValue(1)
    dials["min_tokens"].entry.setValue(100)
    app.dialog.accept()
    for title, tokens in (("One", 200), ("Two", 200), ("Quick question", 10), ("Last", 10)):
        app.chats.new()
        app.chats.rename(app.chats.current.chat.id, title)
        app.send(prose(tokens, title))
    app.until(lambda: figures.skips["below the minimum"].value.text() == "1")
    assert (figures.evictions.value.text(), figures.details.slots.value.text()) == ("1", "1 of 1")
    assert "Skipped parks | 1 | Chats that you left" in app.texts(figures)
    assert "below the minimum | 1 | Evictions | 1 | Chats that were pushed out" in app.texts(figures)
    app.window.panel.tabs.setCurrentWidget(app.window.panel.events)
    for event in ("Skipped parking 'Quick question': .* below the minimum", "Evicted 'One': .* every slot"):
        app.until(
            lambda event=event: re.search(event.replace(".*", r"[^|]+\| \d\d:\d\d:\d\d ·"), app.texts())
        )
    app.restart(slots=5)
    assert (app.cache.settings.slots, app.cache.settings.min_tokens) == (5, 100)
    app.restart()
    assert app.cache.settings.slots == 1


def test_a_cold_chat_shows_the_wait(app):
    models = app.workspace.models
    app.quit()
    app.workspace.preferences.change(read_ahead=False, models={models.path: KnownModel(read_rate=100)})
    app.start()
    app.fill(prose(1000, 1), "a")
    app.until(lambda: "to read, about 10." in app.window.chat.composer.cost.text())
    assert app.window.sidebar.list.rows[1].place == "cold"


def test_one_attached_file_is_read_once_in_three_questions(app, tmp_path):
    (tmp_path / "notes.txt").write_text(prose(900, 0), "utf-16")
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(tmp_path / "notes.txt")])
    app.editor.insertFromMimeData(dropped)
    app.until(lambda: "tokens" in app.texts(app.window.chat.composer.chips))
    replies = [app.send(prose(5, index)).stats for index in range(3)]
    reads = [stats.read_tokens + stats.ahead_tokens for stats in replies]
    assert reads[0] > 900 > 64 > max(reads[1:])
    app.press("Ctrl+E")
    app.qtbot.keyClick(app.transcript.views[app.path[-2].id].editor, Qt.Key.Key_Escape)
    app.message_actions.edit(app.path[0], "another question")
    app.settle()
    assert app.path[-1].stats.reused_tokens > 900


def test_clearing_the_disk(app):
    app.send(prose(300, 0))
    app.until(app.window.panel.figures.details.clear.isEnabled)
    app.window.panel.figures.details.clear.click()
    app.until(lambda: not any(app.folders.cache.iterdir()))


def test_the_panel_names_a_chat_that_an_earlier_run_cached(app):
    app.send(prose(100, 0))
    app.until(lambda: app.cache.disk_bytes)
    app.chats.saved.change(app.chats.current.chat, title="Lisbon")
    app.chats.new()
    app.restart()
    app.window.resize(1280, 820)
    app.window.panel.tabs.setCurrentWidget(app.window.panel.held)
    app.until(lambda: [row.text for row in app.window.panel.held.rows] == ["Lisbon"])


def test_the_panel_shows_a_parked_chat_as_live_while_it_stays_in_the_model(app):
    app.window.panel.tabs.setCurrentWidget(app.window.panel.held)
    first = app.send(prose(300, 0))
    app.chats.new()
    app.send(prose(300, 1))

    def places():
        return [row.place for row in app.window.panel.held.rows if row.id == first.id]

    app.until(lambda: app.cache.place_of(first.id) is Place.RAM and app.is_drawn)
    assert places() == [Place.LIVE]
    app.workspace.models.unload()
    app.until(lambda: places() == [Place.RAM])
