"""Choosing a model in the header and on the welcome page, and loading one for a message."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from app.settings import KnownModel
from engine.chat import Remote
from tests.app.driver import App


@pytest.fixture
def others(home, tiny):
    """Two models that another program has downloaded."""
    folder = home / ".lmstudio" / "models"
    folder.mkdir(parents=True)
    for name, family in (("Otter-Q4_K_M", "hybrid"), ("Owl <b>&", "window")):
        (folder / f"{name.replace('<b>', 'b')}.gguf").write_bytes(tiny(family).read_bytes())
    return folder


def open_picker(app):
    app.click("Choose a model")
    app.until(lambda: app.workspace.models.library.has_scanned)
    return QApplication.activePopupWidget()


def test_the_picker_lists_every_model_with_its_fit_and_ticks_the_one_in_use(others, app):
    picker = open_picker(app)
    assert [(row.text, row.icon) for row in picker.list.rows] == [
        ("модель", "check"),
        ("Otter-Q4_K_M", ""),
        ("Owl b&", ""),
    ]
    assert all(row.trailing.startswith("fits") for row in picker.list.rows)
    app.choose("model", "Owl b&", picker.list)
    assert app.send("a").stats.model == "Owl b&"


def test_a_model_is_picked_by_keyboard(others, app):
    picker = open_picker(app)
    app.qtbot.keyClicks(picker.query, "zebra")
    app.qtbot.keyClick(picker.query, Qt.Key.Key_Down)
    app.qtbot.keyClick(picker.query, Qt.Key.Key_Return)
    assert [row.text for row in picker.list.rows] == ["No such model"]
    picker.query.clear()
    app.qtbot.keyClicks(picker.query, "studio O")
    assert len(picker.list.rows) == 2
    app.qtbot.keyClick(picker.query, Qt.Key.Key_Down)
    app.qtbot.keyClick(picker.query, Qt.Key.Key_Return)
    assert app.send("a").stats.model == "Owl b&"


def test_at_first_launch_a_model_on_the_computer_is_one_click_from_answering(others, qtbot, tmp_path):
    (others / "Owl b&.gguf").unlink()
    app = App(qtbot, tmp_path / "data", "")
    try:
        app.click("Use Otter-Q4_K_M (fits in RAM)")
        assert app.send("a").stats.model == "Otter-Q4_K_M"
    finally:
        app.quit()


def test_the_last_model_is_loaded_only_if_it_is_not_there(app):
    models = app.workspace.models
    first = models.load_id
    assert (models.use(), models.use(models.path), models.load_id) == (True, True, first)
    models.unload()
    assert models.use()
    assert app.send("a").state == "done"
    assert models.load_id != first


def test_a_path_from_elsewhere_and_a_remote_model_are_not_loaded_unasked(app, tiny):
    models = app.workspace.models
    assert not models.use(str(tiny("hybrid")))
    remote = Remote("http://127.0.0.1:9/v1", "far")
    models.unload()
    app.until(lambda: not models.can_reply)
    models.path = remote.key
    app.workspace.preferences.change(model=remote.key, models={remote.key: KnownModel(remote=remote)})
    assert (models.last, models.use(), models.loading) == ("", False, None)
