"""Pins as projects: their folders, their settings, and changes to their files."""

import os

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QTabWidget

from app.store.records import Attachment, Message
from app.store.values import SamplingRecord
from app.ui.models.picker import ModelPicker
from app.ui.sidebar.menus import chat_entries, pin_dialog, pin_entries
from tests.app.documents.test_folder import write
from tests.models import prose

FILE_TOKENS = 600
AROUND = 120  # tokens of tags, names and instructions


@pytest.fixture
def shop(tmp_path):
    """Four files, of which a.py changed longest ago."""
    names = ["a.py", "src/b.py", "src/c.py", "d.py"]
    root = write(tmp_path / "shop", {name: prose(FILE_TOKENS, seed) for seed, name in enumerate(names)})
    for time, name in enumerate(names, 1):
        os.utime(root / name, (time * 1000, time * 1000))
    return write(root, {".env": "KEY=1", ".gitignore": "*.log", "debug.log": "text"})


def the_pin(app):
    (pin,) = app.workspace.pins.all.values()
    return pin


def names(files):
    return [file.name.removeprefix("shop/") for file in files]


def tokens_read(app):
    totals = app.workspace.models.status.totals
    return totals.read_tokens + totals.ahead_tokens + totals.idle_tokens


def pin_folder(app, root):
    app.press("Ctrl+P")
    dialog = app.dialog
    dialog.add_files([root])
    app.until(app.dialog.confirm.isEnabled)
    app.click("Attach", app.dialog)
    app.until(dialog.confirm.isEnabled)
    app.click("Pin", dialog)
    app.until(lambda: any(held.pinned for held in app.cache.held))


def come_back():
    QApplication.instance().applicationStateChanged.emit(Qt.ApplicationState.ApplicationActive)


def refresh_pin(app):
    """Returns how many tokens the model read for it."""
    before = tokens_read(app)
    earlier = the_pin(app)
    come_back()
    app.choose("refresh")
    app.until(lambda: the_pin(app) != earlier and tokens_read(app) > before)
    app.until(lambda: any(held.pinned for held in app.cache.held))
    return tokens_read(app) - before


def test_a_folder_is_attached_by_ticking_its_tree(app, shop):
    app.workspace.drafts.attach([shop])
    dialog = app.dialog
    app.until(dialog.confirm.isEnabled)
    items = dialog.tree.items_by_name
    assert "shop/debug.log" not in items
    assert "4 files, about" in app.texts(dialog)
    for state in (Qt.CheckState.Unchecked, Qt.CheckState.Checked):
        items["shop"].setCheckState(0, state)
    items["shop/src"].setCheckState(0, Qt.CheckState.Unchecked)
    assert ("2 files, about" in app.texts(dialog), items["shop"].checkState(0).name) == (
        True,
        "PartiallyChecked",
    )
    app.click("Attach", dialog)
    app.until(lambda: app.workspace.drafts.now.attachments)
    assert [file.name for file in app.workspace.drafts.now.attachments] == ["shop/a.py", "shop/d.py"]


def test_too_many_files_cannot_be_attached(app, shop, monkeypatch):
    monkeypatch.setattr("app.ui.dialogs.folder_files.MAX_ATTACHED", 3)
    app.workspace.drafts.attach([shop])
    app.until(lambda: "The limit is 3 files" in app.texts(app.dialog))
    assert not app.dialog.confirm.isEnabled()


def test_the_pin_dialog_counts_what_the_model_will_hold(app, shop):
    pin_folder(app, shop)
    dialog = pin_dialog(app.window, app.workspace, the_pin(app))
    dialog.open()
    app.until(lambda: " tokens" in app.texts(dialog))
    (total,) = [text for text in app.texts(dialog).split(" | ") if text.endswith(" tokens")]
    held = next(held for held in app.cache.held if held.pinned)
    assert 0 <= int(total.split()[0].replace(",", "")) - held.tokens < 32
    assert (the_pin(app).name, app.workspace.unsent.pin_draft(the_pin(app).id)) == ("shop", None)


@pytest.mark.parametrize("family", ["attention", "hybrid", "window"])
def test_a_file_that_keeps_changing_is_all_that_is_read_again(app, shop, tiny, family):
    app.workspace.models.load(str(tiny(family)))
    app.until(lambda: not app.workspace.models.loading)
    pin_folder(app, shop)
    write(shop, {"src/c.py": prose(FILE_TOKENS, 10), "a.py": (shop / "a.py").read_bytes()})
    first = refresh_pin(app)
    assert names(the_pin(app).messages[0].attachments) == ["a.py", "src/b.py", "d.py", "src/c.py"]
    write(shop, {"src/c.py": prose(FILE_TOKENS, 11)})
    second = refresh_pin(app)
    assert FILE_TOKENS < first < 2 * FILE_TOKENS + AROUND
    assert FILE_TOKENS / 2 < second < FILE_TOKENS + AROUND
    assert app.sidebar("refresh") == []


def test_a_deleted_file_leaves_the_pin_but_a_missing_folder_changes_nothing(app, shop):
    pin_folder(app, shop)
    (shop / "src/b.py").unlink()
    come_back()
    app.until(lambda: app.sidebar("refresh") == ["Refresh 1 changed file"])
    away = shop.rename(shop.with_name("away"))
    come_back()
    app.until(lambda: app.sidebar("refresh") == [])
    away.rename(shop)
    refresh_pin(app)
    assert names(the_pin(app).messages[0].attachments) == ["a.py", "src/c.py", "d.py"]
    assert "taken out: shop/src/b.py" in app.texts()


def test_a_chat_reads_only_the_new_version_of_a_changed_file(app, shop):
    pin_folder(app, shop)
    app.choose("pin")
    app.send("a")
    write(shop, {"a.py": prose(FILE_TOKENS, 10)})
    come_back()
    app.until(lambda: "shop/a.py has changed on disk" in app.texts())
    app.click("Refresh")
    app.until(lambda: app.workspace.drafts.now.attachments and not app.workspace.drafts.files_pending)
    stats = app.send("and now?").stats
    assert names(app.path[-2].attachments) == ["a.py"]
    assert FILE_TOKENS <= stats.read_tokens + stats.ahead_tokens < FILE_TOKENS + AROUND
    assert "changed on disk" not in app.texts()


def test_a_changed_file_that_is_added_again_replaces_the_old(app, shop):
    old = (Attachment("a.py", "from before paths were kept"), Attachment("Pasted text", "kept"))
    app.workspace.pins.create("Shop", [Message("system", "", attachments=old)])
    write(shop, {"src/a.py": "a namesake"})
    for text, paths in (("one", ["a.py"]), ("two", ["a.py", "src/a.py"])):
        write(shop, {"a.py": text})
        dialog = pin_dialog(app.window, app.workspace, the_pin(app))
        dialog.open()
        dialog.add_files([shop / path for path in paths])
        app.until(dialog.confirm.isEnabled)
        app.click("Save", dialog)
    assert [file.text for file in the_pin(app).messages[0].attachments] == ["kept", "two", "a namesake"]


def test_an_edit_of_the_pin_is_applied_as_a_branch(app):
    guide = Attachment("guide.md", prose(FILE_TOKENS, 0))
    app.workspace.pins.create("Guide", [Message("system", "old", attachments=(guide,))], greetings=("Hi",))
    app.choose("pin")
    app.send("a river")
    before = app.path
    assert not any(
        "pin's changes" in entry for entry in chat_entries(app.window, app.workspace, before[0].chat_id)
    )
    app.workspace.pins.edit(the_pin(app), "Guide", [Message("system", "new", attachments=(guide,))])
    app.click("Apply as a branch")
    assert [each.content for each in app.path] == ["new", *(each.content for each in before[1:])]
    assert app.send("a").stats.reused_tokens > FILE_TOKENS - AROUND
    app.chats.view(before[-1].id)
    assert ([each.id for each in app.path], "has changed" in app.texts()) == (
        [each.id for each in before],
        False,
    )


def test_a_pin_starts_its_chats_with_its_greetings_sampling_and_model(app, tiny):
    first = app.workspace.models.path
    app.press("Ctrl+P")
    dialog = app.dialog
    dialog.name.setText("Bard")
    dialog.instructions.setPlainText("Rhyme.")
    dialog.greeting.box.setPlainText("Well met")
    dialog.findChild(QTabWidget).setCurrentIndex(1)
    app.click("Add another", dialog)
    dialog.greeting.box.setPlainText("Hail")
    dialog.options.has_sampling.setChecked(True)
    dialog.options.form.settings["max_tokens"].entry.setText("3")
    dialog.findChild(QTabWidget).setCurrentIndex(2)
    app.click("The pin's model", dialog)
    app.qtbot.keyClick(dialog.findChild(ModelPicker), Qt.Key.Key_Return)
    app.restart()
    app.press("Ctrl+P")
    app.click("Pin", app.dialog)
    app.workspace.models.load(str(tiny("hybrid")))
    app.until(lambda: not app.workspace.models.loading)
    app.choose("pin")
    assert [each.content for each in app.chats.current.children(app.path[0].id)] == ["Well met", "Hail"]
    reply = app.send("a")
    assert (app.path[1].content, reply.stats.written_tokens, app.workspace.models.path) == (
        "Well met",
        3,
        first,
    )


def test_a_pin_whose_model_is_gone_says_so(app):
    app.workspace.pins.create("Bard", [Message("system", "Rhyme.")], model="gone.gguf")
    app.choose("pin")
    app.until(lambda: "model is gone, which is not in your library" in app.texts())


def test_pin_up_to_here_brings_the_sampling(app):
    app.chats.current.change_chat(sampling=SamplingRecord(max_tokens=2))
    app.workspace.pins.pin_up_to(app.fill("a river", "a stone")[1], "Start")
    app.choose("pin")
    assert app.send("a").stats.written_tokens == 2


def test_a_pin_that_is_not_held_costs_the_cache_nothing(app):
    pins = app.workspace.pins
    pins.create("Card", [Message("system", prose(FILE_TOKENS, 0))], is_held=False)
    app.restart()
    app.send("a")
    assert tokens_read(app) < FILE_TOKENS
    pin_entries(app.window, app.workspace, the_pin(app).id)["Hold it in the cache"]()
    app.until(lambda: any(held.pinned for held in app.cache.held))
    pin_entries(app.window, app.workspace, the_pin(app).id)["Stop holding it in the cache"]()
    app.until(lambda: not any(held.pinned for held in app.cache.held))
