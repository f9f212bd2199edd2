import re
from dataclasses import replace

import pytest
from PySide6.QtGui import QGuiApplication

from app.bench_report import bench_report
from app.cli import main
from engine.commands import Bench, Load
from engine.events import Benched, Hardware, Progress, SpeculationGain
from engine.sequences.sequence import Sequence
from tests.models import prose
from tests.rig import chat


def bench(model, folder):
    return main(["bench", "--model", str(model), "--data-dir", str(folder), "--tokens", "700"])


def test_the_report_has_every_figure_and_leaves_nothing_behind(tiny, family, tmp_path, capsys):
    assert bench(tiny(family), tmp_path) == 0
    report = capsys.readouterr().out
    for part in (
        "Device: ",
        "Engine: ",
        "Plan: ",
        "Reading: ",
        "Writing: ",
        "that recurs: ",
        "those 700",
        "read again",
    ):
        assert part in report
    assert report.count("times faster, logits") == 2
    assert (str(tmp_path) in report, list((tmp_path / "cache").iterdir())) == (False, [])


def test_the_report_has_what_speculation_gains(rig, tmp_path):
    engine = rig()
    engine.do(Bench("bench", tmp_path / "bench", 700))
    (measured,) = [event for event in engine.events if isinstance(event, Benched)]

    def report(**figures):
        return bench_report(replace(measured, **figures), Hardware(()))

    assert float(re.search(r"([\d.]+) tokens a pass", report())[1]) > 1
    assert "Writing text that recurs: 80.0 tokens a second, 2.0 times as fast, 4.5 tokens a pass" in report(
        writing_rate=40, speculation=SpeculationGain(writing_rate=80, tokens_per_pass=4.5)
    )
    assert "this model cannot speculate" in report(speculation=None)


def test_a_wrong_restore_is_reported_as_one(tiny, tmp_path, capsys, monkeypatch):
    cut = Sequence.cut

    def spoiled(sequence, start, end):
        state = cut(sequence, start, end)
        return state if start else flipped(state)

    def flipped(state):
        state[len(state) // 2 :][-20_001::2] ^= 0x80
        return state

    monkeypatch.setattr(Sequence, "cut", spoiled)
    assert bench(tiny(), tmp_path) == 1
    assert "DO NOT MATCH" in capsys.readouterr().out


@pytest.mark.parametrize("is_stopped", [False, True])
def test_the_chat_in_use_is_warm_afterwards(rig, family, tmp_path, is_stopped):
    engine = rig(family)
    request = Bench("bench", tmp_path / "bench", 700)
    conversation = engine.say(chat(), prose(300, 0)).chat
    engine.inbox.put(request)
    while is_stopped and not any(isinstance(e, Progress) and e.label == "Writing" for e in engine.events):
        engine.engine.step()
    if is_stopped:
        request.stop.set()
    engine.do()
    assert any(isinstance(event, Benched) for event in engine.events) != is_stopped
    assert engine.say(conversation, "a").evaluated < 32
    assert ({held.title for held in engine.report.held}, list(request.folder.iterdir())) == ({"Chat"}, [])


@pytest.mark.parametrize("is_stopped", [False, True])
def test_the_earlier_model_is_not_measured_in_place_of_one_that_did_not_load(rig, tmp_path, is_stopped):
    engine = rig()
    load = Load("other", str(engine.path if is_stopped else tmp_path / "missing.gguf"))
    if is_stopped:
        load.stop.set()
    engine.do(load, Bench("bench", tmp_path / "bench", 700, load_id=load.id))
    assert "is not loaded" in engine.ends("bench")[0].message
    assert not any(isinstance(event, Benched) for event in engine.events)


def test_the_button_does_not_measure_the_earlier_model(app, tmp_path):
    app.press("Ctrl+M")
    app.dialog.local.scan(str(tmp_path / "missing.gguf"))
    app.click("Benchmark…", app.dialog)
    app.until(lambda: "did not finish" in app.dialog.status.text() or app.dialog.report.toPlainText())
    assert app.dialog.report.toPlainText() == ""


def test_the_button_under_models(app):
    app.reload(context=1024)
    app.press("Ctrl+M")
    app.click("Benchmark…", app.dialog)
    app.until(lambda: app.dialog.report.toPlainText())
    app.click("Copy the report", app.dialog)
    report = QGuiApplication.clipboard().text()
    assert "with a context of 1,024 tokens" in report
    assert "tokens a pass" in report
