"""Attaching files in the window."""

import psutil
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFrame, QLabel, QPlainTextEdit, QProgressBar

from app.store.records import Attachment
from app.ui.chat.viewer import show_attachment
from tests.app.documents.files import PICTURE, pdf, text_at


def attach(app, *paths):
    app.workspace.drafts.attach(paths)
    app.until(lambda: not app.workspace.drafts.files_pending)
    return app.workspace.drafts.now.attachments


def wait_for_progress(app, value, within=None):
    def meters():
        return [each for each in (within or app.window).findChildren(QProgressBar) if each.isVisible()]

    app.until(
        lambda: ("Reading the files", value) in [(each.accessibleName(), each.value()) for each in meters()]
    )


def read_as(app, choice):
    app.click("Read as")
    menu = QApplication.activePopupWidget()
    next(action for action in menu.actions() if action.text() == choice).trigger()
    menu.close()
    app.until(lambda: not app.workspace.drafts.files_pending)
    return app.workspace.drafts.now.attachments


def test_the_chip_says_what_is_missing_and_a_click_shows_the_text(app, tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf([text_at(50, 700, "<b>Cover</b>"), PICTURE, PICTURE]))
    attach(app, tmp_path / "a.pdf")
    app.send("a")
    app.restart()
    chip = app.view(app.path[0]).findChild(QFrame, "chip")
    assert "no text on pages 2–3" in app.texts(chip)
    app.qtbot.mouseClick(chip.findChild(QLabel), Qt.MouseButton.LeftButton)
    assert app.dialog.findChild(QPlainTextEdit).toPlainText() == "<b>Cover</b>"
    assert "no text on pages 2–3" in app.texts(app.dialog)


def test_a_long_text_is_shown_whole(app):
    text = "".join(f"line {number}\n" for number in range(9000)) + "x" * 9000
    show_attachment(app.window, Attachment("a.txt", text))
    view = app.dialog.findChild(QPlainTextEdit)
    app.until(lambda: view.toPlainText().count("x") == 9000)
    assert view.toPlainText() == text[:-9000] + "\n".join(["x" * 4000, "x" * 4000, "x" * 1000])


def test_choosing_another_encoding_even_after_a_restart(app, tmp_path):
    (tmp_path / "a.csv").write_bytes("1;да\n".encode("cp1251"))
    (tmp_path / "b.html").write_text("<p>b</p>")
    attach(app, tmp_path / "a.csv", tmp_path / "b.html")
    (tmp_path / "a.csv").unlink()
    app.restart()
    assert [file.text for file in read_as(app, "Greek (Windows-1253)")] == ["1;δΰ\n", "b"]
    assert [file.text for file in read_as(app, "Cyrillic (Windows-1251)")] == ["1;да\n", "b"]
    app.click("Remove the file")
    assert [file.text for file in read_as(app, "HTML source")] == ["<p>b</p>"]
    assert [file.text for file in read_as(app, "Text only")] == ["b"]


def test_every_page_of_an_image_can_be_reached_and_removed(app, tmp_path):
    first, *rest = (Image.new("L", (9, 9), page) for page in range(5))
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    attach(app, tmp_path / "a.tif")
    app.click("and 3 more…")
    app.until(lambda: "a.tif (5 of 5)" in app.texts(app.dialog))
    app.click("Remove the file", app.dialog)
    app.click("Remove the file", app.dialog)
    assert [file.name for file in app.workspace.drafts.now.attachments] == [
        f"a.tif ({n} of 5)" for n in (3, 4, 5)
    ]
    app.click("Remove all", app.dialog)
    assert not app.workspace.drafts.now


def test_stop_keeps_the_files_that_were_whole(app, slow_file):
    quick = slow_file.with_name("quick.txt")
    quick.write_text("Quick")
    app.workspace.drafts.attach([quick, slow_file])
    wait_for_progress(app, 625)
    assert "Reading slow.txt (2 of 2 files)" in app.texts()
    app.click("Stop")
    app.until(lambda: not app.workspace.drafts.files_pending)
    assert [file.text for file in app.workspace.drafts.now.attachments] == ["Quick"]
    assert "Reading" not in app.texts()
    assert app.workspace.notices.current is None


def test_other_chats_do_not_wait_and_the_file_goes_to_its_own(app, slow_file):
    waiting = app.chats.current.chat.id
    app.workspace.drafts.attach([slow_file])
    wait_for_progress(app, 250)
    assert app.send("too early") is None
    app.editor.clear()
    app.chats.new()
    assert "Reading" not in app.texts()
    slow_file.with_name("quick.txt").write_text("Quick")
    attach(app, slow_file.with_name("quick.txt"))
    assert app.send("a").state == "done"
    slow_file.with_name("slow.txt.wait").unlink()
    app.until(lambda: not app.workspace.drafts.readings.owners())
    assert not app.workspace.drafts.now
    app.chats.open(waiting)
    assert [file.text for file in app.workspace.drafts.now.attachments] == ["At last"]


def test_quitting_does_not_wait(app, slow_file):
    before = set(psutil.Process().children())
    app.editor.setPlainText("kept")
    app.workspace.drafts.attach([slow_file])
    wait_for_progress(app, 250)
    app.restart()
    assert set(psutil.Process().children()) <= before
    assert app.editor.text == "kept"


def test_a_crash_is_a_notice(app, slow_file):
    slow_file.with_name("after.txt").write_text("After")
    files = attach(app, slow_file.with_name("crash.txt"), slow_file.with_name("after.txt"))
    assert [file.text for file in files] == ["After"]
    assert "crash.txt could not be read" in app.workspace.notices.current.text


def test_a_pin_cannot_be_made_until_its_files_are_read(app, slow_file):
    app.press("Ctrl+P")
    dialog = app.dialog
    dialog.add_files([slow_file])
    wait_for_progress(app, 250, dialog)
    dialog.name.setText("Manuals")
    dialog.instructions.setPlainText("Be brief")
    assert not dialog.confirm.isEnabled()
    slow_file.with_name("slow.txt.wait").unlink()
    app.until(dialog.confirm.isEnabled)
    app.click("Pin", dialog)
    (pin,) = app.workspace.pins.all.values()
    assert pin.messages[0].attachments[0].text == "At last"
