"""A highlighted item can be read, judged by the pixels that are drawn."""

from collections import Counter

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit, QListView

from app.ui.theme import apply_theme


@pytest.fixture(params=["light", "dark"], autouse=True)
def theme(request, qapp):
    apply_theme(request.param)
    yield
    apply_theme("light")


def luminance(rgb):
    channels = QColor(rgb).getRgbF()[:3]
    linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05


def look_of(view, row):
    """The row's background, and the contrast of its text against that, as WCAG defines it."""
    box = view.visualRect(view.model().index(row, 0, view.rootIndex())).adjusted(26, 3, -8, -3)
    image = view.viewport().grab(box).toImage()
    pixels = Counter(image.pixel(x, y) for x in range(image.width()) for y in range(image.height()))
    ((background, _),) = pixels.most_common(1)
    ratios = (luminance(pixel) / luminance(background) for pixel in pixels)
    return background, max(max(ratio, 1 / ratio) for ratio in ratios)


def assert_second_row_stands_out(view):
    assert view.currentIndex().row() == 1
    plain_background, plain_contrast = look_of(view, 0)
    background, contrast = look_of(view, 1)
    assert background != plain_background
    assert min(contrast, plain_contrast) >= 4.5


def test_a_drop_down(qtbot):
    box = QComboBox()
    qtbot.addWidget(box)
    box.addItems(["HHHHHHHHHH first", "HHHHHHHHHH second"])
    box.show()
    box.showPopup()
    qtbot.keyClick(box.view(), Qt.Key.Key_Down)
    assert_second_row_stands_out(box.view())


def test_the_file_dialog_and_its_completer(qtbot, tmp_path):
    for name in ("HHHHHHHH-a.gguf", "HHHHHHHH-b.gguf"):
        (tmp_path / name).touch()
    dialog = QFileDialog(None, "Open", str(tmp_path), options=QFileDialog.Option.DontUseNativeDialog)
    qtbot.addWidget(dialog)
    dialog.setViewMode(QFileDialog.ViewMode.List)
    with qtbot.waitActive(dialog):
        dialog.show()
    files = dialog.findChild(QListView, "listView")
    qtbot.waitUntil(lambda: files.model().rowCount(files.rootIndex()) == 2)
    field = dialog.findChild(QLineEdit, "fileNameEdit")
    qtbot.keyClicks(field, "HH")
    popup = field.completer().popup()
    qtbot.waitUntil(popup.isVisible)
    for _ in range(2):
        qtbot.keyClick(popup, Qt.Key.Key_Down)
    assert_second_row_stands_out(popup)
    popup.hide()
    files.setCurrentIndex(files.model().index(1, 0, files.rootIndex()))
    assert_second_row_stands_out(files)
