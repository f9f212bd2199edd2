from dataclasses import replace

import numpy as np
from PySide6.QtCore import QMimeData
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QDoubleSpinBox, QFileDialog

from app import diagnosis
from app.catalogue import recommendations
from app.settings import load_settings
from engine.chat import MAX_SEQUENCES, ModelOptions
from engine.commands import Load
from engine.events import Gpu, Hardware
from tests.addons import picture, put_in_ollama, write_lora, write_projector
from tests.app.test_chat_settings import open_settings
from tests.models import prose, write_model


def paste_image(app):
    pasted = QMimeData()
    pasted.setImageData(QImage.fromData(picture(0)))
    app.editor.insertFromMimeData(pasted)
    app.until(lambda: app.workspace.drafts.now.attachments)


def test_downloading_a_model_and_switching_to_it_mid_chat(app, tiny, stand_in_hub):
    stand_in_hub("a/b", {"Other-Q4_K_M.gguf": tiny("hybrid").read_bytes()})
    app.send("a river")
    app.press("Ctrl+M")
    dialog = app.dialog
    dialog.open_at_repository("other")
    app.choose("repository", "a/b", dialog.download.list)
    app.choose("offer", "Other-Q4_K_M", dialog.download.list)
    app.until(lambda: dialog.local.isVisible() and len(dialog.local.list.rows) == 2)
    dialog.local.form.numbers["context"].setText("3000")
    app.until(lambda: "context of 3,000 tokens" in dialog.local.plan.text())
    app.click("Load", dialog)
    app.send("a stone")
    assert [message.stats.model for message in app.path[1::2]] == ["модель", "Other-Q4_K_M"]
    app.restart()
    assert (app.workspace.models.info.name, app.workspace.models.info.context_tokens) == (
        "Other-Q4_K_M",
        3000,
    )


def test_the_number_of_replies_at_once_is_obeyed_and_kept(traffic, app):
    app.press("Ctrl+M")
    field = app.dialog.local.form.numbers["sequences"]
    assert (field.placeholderText(), field.isVisible()) == ("Chosen to fit", False)
    app.click("Advanced", app.dialog)
    app.qtbot.keyClicks(field, "99")
    assert (field.isVisible(), field.value) == (True, MAX_SEQUENCES)
    field.setText("2")
    app.click("Load again", app.dialog)
    app.until(lambda: not app.workspace.models.loading)
    app.restart()
    assert [item.options.sequences for item in traffic.log if isinstance(item, Load)] == [0, 2, 2]
    widths = set()
    app.observer.on_pass = lambda runs: widths.add(len(runs))
    app.press("Ctrl+4")
    traffic.hold()
    app.send("a river", wait=False)
    traffic.release()
    app.settle()
    assert max(widths) == 2


def test_the_choice_about_prediction_heads_reaches_the_engine_and_is_kept(traffic, app):
    app.press("Ctrl+M")
    app.dialog.local.form.heads.setCurrentText("Left out")
    app.click("Load again", app.dialog)
    app.until(lambda: not app.workspace.models.loading)
    app.restart()
    assert [item.options.heads for item in traffic.log if isinstance(item, Load)] == [-1, 0, 0]
    app.press("Ctrl+M")
    app.until(lambda: app.dialog.local.form.heads.currentText() == "Left out")
    assert app.dialog.local.form.heads.isVisible()


def test_options_that_were_saved_without_that_number_leave_it_to_the_fit(tmp_path):
    path = tmp_path / "settings.json"
    path.write_text('{"format": 2, "models": {"a.gguf": {"options": {"context": 3000}}}}')
    settings, notice = load_settings(path)
    assert (settings.models["a.gguf"].options, notice) == (ModelOptions(context=3000, sequences=0), "")


def test_a_catalogue_entry_that_is_gone_says_so(app, stand_in_hub):
    stand_in_hub("a/b", {})
    app.workspace.models.unload()
    app.until(app.window.chat.welcome.recommended.isVisible)
    app.window.chat.welcome.recommended.click()
    app.until(lambda: "is not on Hugging Face, or no longer" in app.dialog.download.problem.text())


def test_the_recommendation_follows_the_card():
    cards = [Hardware((Gpu("Card", 0, round(gib * 2**30)),)) for gib in (6, 7.7, 11.6, 23.6)]
    assert [recommendations(card)[0].card_gb for card in [None, *cards]] == [0, 0, 8, 12, 24]


def test_an_unused_card_is_shown_with_the_remedy(app):
    app.workspace.worker.broadcast.emit(
        replace(app.workspace.models.status, hardware=Hardware((), "RTX 4070"))
    )
    app.click("Your graphics card is unused…")
    assert "RTX 4070 is not being used" in diagnosis.report(Hardware((), "RTX 4070"))
    assert app.dialog.windowTitle() == "The graphics card"


def test_a_model_that_killed_the_process_is_not_loaded_again(app):
    path = app.workspace.models.path
    app.quit()
    app.workspace.preferences.change(loading=path)
    app.start()
    app.until(lambda: "ended abruptly while loading модель.gguf" in app.texts())
    app.restart()
    assert not app.workspace.models.can_reply


def test_a_pasted_image_is_seen_and_stays_warm(app, tmp_path):
    paste_image(app)
    app.until(lambda: "cannot see images" in app.texts())
    app.send("a river")
    assert (app.path, app.editor.text) == ([], "a river")
    app.reload(context=2048, projector=str(write_projector(tmp_path / "mmproj.gguf", "gemma3")))
    stats = app.send("a river").stats
    assert stats.read_tokens + stats.ahead_tokens > 40
    app.restart()
    assert app.path[0].attachments[0].image
    assert app.send("a").stats.read_tokens < 32


def test_steering_belongs_to_its_chat(app, tmp_path):
    app.send(prose(300, 0))
    steering = open_settings(app).steering
    steering.add(str(write_lora(tmp_path / "lora.gguf")))
    steering.findChild(QDoubleSpinBox).setValue(0.5)
    assert app.send("a").stats.miss == "other_model"
    app.restart()
    assert app.chats.current.chat.steering[0].scale == 0.5
    assert app.send("a").stats.read_tokens < 32


def test_downloads_go_to_the_folder_that_was_chosen(app, tiny, stand_in_hub, tmp_path, monkeypatch):
    stand_in_hub("a/b", {"Other-Q4_K_M.gguf": tiny().read_bytes()})
    app.press("Ctrl+M")
    dialog = app.dialog
    dialog.open_at_repository("a/b")
    for drive in ("first", "second"):
        monkeypatch.setattr(
            QFileDialog, "getExistingDirectory", lambda *_, drive=drive: str(tmp_path / drive)
        )
        dialog.tabs.setCurrentIndex(1)
        app.click("Change…", dialog)
        assert drive in dialog.download.destination.text()
        app.choose("offer", "Other-Q4_K_M", dialog.download.list)
        app.until(lambda: dialog.local.isVisible())
        assert (tmp_path / drive / "a" / "b" / "Other-Q4_K_M.gguf").exists()
    app.until(lambda: [row.text for row in dialog.local.list.rows].count("Other-Q4_K_M") == 2)


def test_an_ollama_file_that_does_not_load_offers_the_download(app, home, stand_in_hub):
    requests = stand_in_hub("a/b", {})
    write_model(
        put_in_ollama(home, "seer"), "window", describe=lambda writer: writer.add_tensor("v.x", np.zeros(8))
    )
    app.press("Ctrl+M")
    dialog = app.dialog
    app.choose("model", "seer:8b", dialog.local.list)
    assert ("only Ollama loads" in app.texts(dialog), dialog.local.load.isVisible()) == (True, False)
    app.click("Find it on Hugging Face", dialog)
    app.until(lambda: any(row.text == "a/b" for row in dialog.download.list.rows))
    assert "seer+8b" in requests[0][0]
