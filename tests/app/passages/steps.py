"""What the tests of long documents do in the window."""

from PySide6.QtWidgets import QToolButton

from tests.app.documents.test_window import attach


def attach_searched(app, *paths):
    attach(app, *paths)
    app.until(lambda: app.workspace.drafts.now.attachments[-1].access != "whole")


def prompt_tokens(reply):
    return reply.stats.reused_tokens + reply.stats.ahead_tokens + reply.stats.read_tokens


def pin_searched(app, book):
    app.press("Ctrl+P")
    dialog = app.dialog
    dialog.add_files([book])
    app.until(lambda: "Searched" in [each.text() for each in dialog.findChildren(QToolButton)])
    app.click("Pin", dialog)
    app.until(lambda: any(held.pinned for held in app.cache.held))
    app.choose("pin")
