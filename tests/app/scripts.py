"""The real command, in a process of its own, with a script that acts in its window.

A script is a generator, resumed every few milliseconds. What it tells goes to standard output as JSON.
"""

import json
import os
import random
import subprocess
import sys
import time
import traceback
import zlib
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLabel, QMessageBox, QPlainTextEdit

from app import cli
from app.control.workspace import Workspace
from app.store.schema import migrations
from engine.chat import Sampling
from tests.models import prose

SECRET = "xylophonist"
_PATIENCE_SECONDS = 60


@contextmanager
def running(script, folder, model="", given="", prefix=()):
    """Yields the process and what it tells."""
    options = ["--data-dir", folder, *(["--model", model] if model else [])]
    command = [*prefix, sys.executable, "-m", __name__, script.__name__, given, *options]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        try:
            yield process, (json.loads(line) for line in process.stdout if line.endswith(b"\n"))
        finally:
            process.kill()


def run(*arguments, **options):
    """The exit code, and all that was told."""
    with running(*arguments, **options) as (process, told):
        everything = {key: value for each in told for key, value in each.items()}
        return process.wait(), everything


def tell(**facts):
    print(json.dumps(facts), flush=True)


def until(condition):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        yield


def wait_to_be_ended():
    return until(lambda: False)


def send(workspace, text, max_tokens=8):
    """Returns the question and its reply, as they were stored."""
    workspace.chats.current.change_chat(sampling=Sampling(max_tokens=max_tokens))
    workspace.drafts.set_text(text)
    workspace.message_actions.send()
    return workspace.chats.current.on_view[-2:]


def converse(workspace, text):
    send(workspace, text)
    yield from until(lambda: not workspace.replies.streams)


def stream_endlessly(workspace):
    _, reply = send(workspace, prose(500, 0), max_tokens=0)
    yield from until(lambda: workspace.chats.saved.messages(reply.chat_id)[-1].content)


def look(workspace, _):
    yield from until(lambda: not workspace.models.loading)
    yield  # a new widget is shown on the next turn of the event loop
    window = next(widget for widget in QApplication.topLevelWidgets() if widget.isVisible())
    tell(
        labels=" | ".join(label.text() for label in window.findChildren(QLabel) if label.isVisible()),
        draft=window.findChild(QPlainTextEdit).toPlainText(),
        path=[[message.content, message.state] for message in workspace.chats.current.on_view],
        has_model=workspace.models.can_reply,
    )


def stream(workspace, _):
    yield from stream_endlessly(workspace)
    tell(began=True)
    yield from wait_to_be_ended()


def chat_on(workspace, seed):
    """Sending, streaming, and parking on each switch, with the disk writes that follow."""
    dice = random.Random(seed)
    chats = workspace.chats
    yield from until(lambda: not workspace.models.loading)
    tell(began=True)
    while True:
        if dice.random() < 0.5:
            chats.new()
        else:
            chats.open(dice.choice(chats.saved.every_chat()).id)
        question, reply = send(
            workspace, prose(dice.randint(20, 900), dice.random()), dice.choice([4, 4, 60, 6000])
        )
        tell(sent=question.id, text=question.content)
        while workspace.replies.streams:
            yield
            written = chats.current.messages[reply.id].content.encode()
            tell(shown=reply.id, size=len(written), checksum=zlib.crc32(written), at=time.monotonic())


def bring_in(workspace, path):
    workspace.exchange.import_from(Path(path))
    yield from until(lambda: workspace.exchange.importing)
    tell(began=True)
    yield from wait_to_be_ended()


def migrate(workspace, _):
    """The migration itself comes before the window."""
    yield from wait_to_be_ended()


def later_format(db):
    db.execute("alter table messages add column size integer")
    db.execute("update messages set size = length(content)")
    db.execute("create index messages_by_content on messages (content)")


def abort(workspace, draft):
    from engine.native.context import Context
    from engine.native.memory import RawMemory

    yield from stream_endlessly(workspace)
    chat_id = workspace.chats.current.chat.id
    for size in range(1, 5000):  # without a pause
        workspace.drafts.set_text(draft + "." * size)
        if workspace.chats.saved.chat(chat_id).draft:
            break
        yield
    # The next pass fails an assertion of llama.cpp.
    Context.decode = lambda context, _: RawMemory(context.handle).copy(0, 999)
    yield from wait_to_be_ended()


def fail(workspace, _):
    """In a slot, in the engine and in background work, each time quoting a message."""
    from engine.observer import Observer

    def slip(*_):
        raise KeyError(SECRET)

    yield from converse(workspace, SECRET)
    QTimer.singleShot(0, slip)
    yield from until(lambda: workspace.notices.current)
    tell(slot=workspace.notices.current.text)
    workspace.notices.show(None)
    workspace.downloads.lookups.run(slip, bool, bool)
    yield from until(lambda: workspace.notices.current)
    tell(background=workspace.notices.current.text)
    on_pass = Observer.on_pass
    Observer.on_pass = slip
    yield from converse(workspace, SECRET)
    tell(engine=workspace.chats.current.on_view[-1].error)
    Observer.on_pass = on_pass
    yield from converse(workspace, SECRET)
    tell(afterwards=workspace.chats.current.on_view[-1].state)


def quit_loading(workspace, _):
    yield from until(lambda: workspace.models.progress.fraction > 0)
    tell(is_loading=workspace.models.loading is not None)


def check_database(workspace, _):
    """Ends in a recovery if the check finds damage, and looks at the window that follows."""
    if workspace.notices.current:
        yield from look(workspace, _)
    else:
        workspace.upkeep.run()
        yield from wait_to_be_ended()


def use_everything(workspace, attachment):
    """Then asks for the one connection that the test expects."""
    from app.ui.menus import models_dialog

    workspace.drafts.attach([Path(attachment)])
    yield from until(lambda: not workspace.drafts.files_pending)
    yield from converse(workspace, SECRET)
    workspace.pins.pin_up_to(workspace.chats.current.on_view[-1], "A pin")
    window = next(widget for widget in QApplication.topLevelWidgets() if widget.isVisible())
    dialog = models_dialog(window, workspace, workspace.models.path)
    dialog.open()
    for index in range(dialog.tabs.count()):
        dialog.tabs.setCurrentIndex(index)
        yield
    yield from until(lambda: "RAM" in dialog.local.plan.text() and dialog.local.list.rows[0].kind == "model")
    exported = workspace.folders.data.parent / "all.json"
    workspace.exchange.export_library(exported)
    yield from until(lambda: workspace.notices.current and "Exported" in workspace.notices.current.text)
    workspace.exchange.import_from(exported)
    workspace.upkeep.run()
    yield from until(lambda: workspace.notices.current and "Imported" in workspace.notices.current.text)
    yield from until(lambda: list(workspace.folders.data.glob("backups/*.db")))
    import engine.remote
    import engine.sources.hub  # noqa: F401

    tell(unasked=list(sys.connections))
    dialog.download.look_up("anything")
    yield from until(lambda: dialog.download.list.rows[0].text == "Repositories")
    tell(asked=list(sys.connections))


def _main(name, given, *arguments):
    start = Workspace.start
    show_box = QMessageBox.exec

    def scripted(workspace, *rest):
        start(workspace, *rest)
        steps = globals()[name](workspace, given)
        timer = QTimer(workspace, interval=5)

        def step():
            try:
                if workspace.damage or next(steps, "done"):
                    timer.stop()
                    QApplication.exit()
            except Exception:
                traceback.print_exc()
                os._exit(99)

        timer.timeout.connect(step)
        timer.start()

    def answered(box):
        tell(box=box.text())
        QTimer.singleShot(0, lambda: next(b for b in box.buttons() if given in b.text()).click())
        return show_box(box)

    Workspace.start = scripted
    QMessageBox.exec = answered
    if name == "migrate":
        migrations(name="later")(later_format)
        tell(began=True)
    return cli.main(arguments)


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
