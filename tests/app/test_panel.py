"""The branch map, Compare, and the cache's figures and presets."""

from dataclasses import replace

from PySide6.QtCore import Qt

from app.store.records import Message
from app.ui.dialogs.compare import PAGE_MESSAGES
from cache.settings import CacheSettings
from tests.app.driver import App
from tests.models import prose


def add_branches(app, *branches):
    """Each is a list of texts, the first of which answers one question."""
    (question,) = app.fill("question")
    leaves = []
    for texts in branches:
        messages = [Message(("assistant", "user")[index % 2], text) for index, text in enumerate(texts)]
        leaves.append(app.chats.current.append(question.id, messages)[-1])
    app.chats.announce_path()
    app.until(lambda: app.is_drawn)
    return leaves


def map_rows(app):
    app.until(lambda: app.is_drawn)
    return [(row.text, row.trailing) for row in app.window.panel.map.rows]


def highlighted(dialog):
    return [
        [each.cursor.selectedText() for view in side.views for each in view.extraSelections()]
        for side in dialog.columns
    ]


def test_regenerations_share_a_row_and_unfold_in_the_order_of_the_arrows(app):
    add_branches(app, ["first"], ["second"], ["third"], ["kept", "more"])
    assert [trailing for _, trailing in map_rows(app)] == ["1", "×3", "2"]
    branch_map = app.window.panel.map
    app.choose("run", branch_map.rows[1].text, branch_map)
    app.qtbot.keyClick(branch_map, Qt.Key.Key_Space)
    by_arrows = [reply.content for reply in app.chats.current.children(app.path[0].id)]
    assert [text for text, _ in map_rows(app)[1:]] == by_arrows == ["first", "second", "third", "kept"]


def test_the_map_shows_a_low_branch_after_a_restart_and_after_a_switch(app):
    leaves = add_branches(app, *([f"reply {number}", "more"] for number in range(40)))
    app.restart()
    app.window.resize(1280, 820)

    def row_in_sight():
        branch_map = app.window.panel.map
        for number, row in enumerate(branch_map.rows):
            box = branch_map.visualRect(branch_map.model().index(number, 0))
            if row.is_open and branch_map.viewport().rect().contains(box.center()):
                return row.text
        return None

    app.until(lambda: row_in_sight() == "reply 39")
    app.chats.go_to(leaves[1].id)
    app.until(lambda: row_in_sight() == "reply 1")


def test_the_map_shows_a_reply_that_waits_in_a_warm_chat_as_warm(traffic, app):
    app.send(prose(100, 0))
    traffic.hold()
    app.send("a river", wait=False)
    app.until(lambda: map_rows(app)[0][1] == "4")
    assert app.window.panel.map.rows[0].place == "live"
    traffic.release()
    app.settle()


def test_compare_takes_four_branches_marks_their_differences_and_continues_with_one(app):
    sentence = "😀 We take the **{}** to the old town at noon."
    leaves = add_branches(app, *([sentence.format(way)] for way in ("bus", "ferry", "train", "bike", "tram")))
    app.click("Compare branches")
    dialog = app.dialog
    assert dialog.fork.text() == "After: question"
    app.until(lambda: highlighted(dialog) == [["tram"], ["bike"]])
    for _ in range(3):
        app.click("Add a branch", dialog)
    app.until(lambda: highlighted(dialog) == [["tram"], ["bike"], ["train"], ["ferry"]])
    views = [side.views[0] for side in dialog.columns]
    app.until(lambda: all(view.content.textWidth() == view.width() for view in views))
    dialog.columns[1].choice.setCurrentIndex(0)
    app.click("Take this branch out of the comparison", dialog.columns[2])
    app.until(lambda: highlighted(dialog) == [["tram"], ["bus"], ["ferry"]])
    dialog.highlighting.setChecked(False)
    assert highlighted(dialog) == [[], [], []]
    app.click("Continue with this one", dialog.columns[1])
    assert app.path[-1].id == leaves[0].id


def test_compare_shows_a_long_branch_a_page_at_a_time(app):
    add_branches(app, ["short"], ["long"] * (PAGE_MESSAGES + 3))
    app.click("Compare branches")
    assert [len(side.views) for side in app.dialog.columns] == [PAGE_MESSAGES, 1]
    app.click("Show later messages", app.dialog)
    assert [len(side.views) for side in app.dialog.columns] == [PAGE_MESSAGES + 3, 1]


def test_the_panel_leads_with_the_time_saved_and_keeps_the_rest_under_details(app):
    figures = app.window.panel.figures
    app.send(prose(300, 0))
    stats = app.send("a river").stats
    app.until(lambda: app.texts(figures).startswith("Saved you "))
    shown = app.texts(figures)
    assert f"{stats.reused_tokens:,} of " in shown
    titles = ["Reused tokens", "Skipped parks", "Evictions", "RAM", "Disk", "Live:", "Cold:"]
    parts = shown.split(" | ")
    places = [next(index for index, part in enumerate(parts) if part.startswith(title)) for title in titles]
    assert places == sorted(places)
    assert "Last reply" not in shown
    app.click("Details", figures)
    assert f"Last reply | {stats.reused_tokens:,} reused, {stats.read_tokens:,} read" in app.texts(figures)


def test_before_there_is_a_model_the_panel_has_no_figures(qtbot, tmp_path, home):
    app = App(qtbot, tmp_path, "")
    try:
        app.until(lambda: "Once a model is loaded" in app.texts(app.window.panel))
        assert not any(character.isdigit() for character in app.texts(app.window.panel))
    finally:
        app.quit()


def test_an_eviction_for_want_of_room_says_so(app):
    app.send(prose(1500, 0))
    app.chats.new()
    app.send("a")
    app.until(lambda: app.cache.counts.parks)
    app.workspace.preferences.set_cache("ram_mib", 1)
    app.until(lambda: app.cache.counts.evictions)
    assert [note.cause for note in app.cache.notes if "Evicted" in note.text] == ["the RAM budget was full"]


def test_presets_move_the_sliders_and_reset_restores_every_default(app):
    app.restart(ram_mib=5, min_tokens=7)
    app.press("Ctrl+,")
    form = app.dialog.cache
    budgets = []
    for name in ("Light", "Balanced", "Generous"):
        app.click(name, form)
        app.until(lambda: app.cache.settings == app.workspace.preferences.cache)
        assert [title for title, each in form.presets.items() if each.property("chosen")] == [name]
        assert form.dials["ram_mib"].entry.value() == app.cache.settings.ram_mib
        budgets.append(app.cache.settings)
    assert budgets[0].ram_mib < budgets[1].ram_mib < budgets[2].ram_mib
    assert budgets[1] == replace(CacheSettings(), min_tokens=7)
    app.click("Reset all", form)
    app.until(lambda: app.cache.settings == CacheSettings())
    assert app.workspace.preferences.now.cache == {}


def test_the_line_under_a_reply_is_quiet_until_it_is_clicked(app):
    app.send(prose(300, 0))
    reply = app.send("a river")
    figures = app.view(reply).figures
    assert figures.text().endswith("% reused")
    assert "read" not in figures.text()
    app.qtbot.mouseClick(figures, Qt.MouseButton.LeftButton)
    assert figures.details.text().startswith(f"{reply.stats.reused_tokens:,} reused · ")
