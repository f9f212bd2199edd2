"""The command, in processes of its own."""

import json
import os
import subprocess
import sys
import time

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from app.cli import main
from app.instance import Instance
from tests.app import scripts
from tests.app.driver import PATIENCE, App, files_holding
from tests.app.exports import chatgpt
from tests.models import prose


def branchline(*arguments, **options):
    command = [sys.executable, "-m", "app", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)


@pytest.fixture
def streaming(tiny, tmp_path):
    """A window in the middle of an endless reply, part of which is stored."""
    with scripts.running(scripts.stream, tmp_path, tiny()) as (process, told):
        next(told)
        yield process


def test_ask_streams_an_answer_and_stores_nothing_of_it(starter, tmp_path):
    arguments = ["--model", starter, "--data-dir", tmp_path, "--temperature", 0, "--max-tokens", 20]
    done = branchline("ask", *arguments, "-", input="What is the capital of France?")
    assert (done.returncode, done.stderr, "Paris" in done.stdout) == (0, "", True)
    plans = tmp_path / "models" / "plans.json"  # how the model fits in memory
    assert set(tmp_path.rglob("*")) == {plans.parent, plans}
    assert files_holding(tmp_path, "France") == files_holding(tmp_path, "Paris") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_ask_follows_a_schema_however_its_file_was_saved(tiny, tmp_path, encoding):
    schema = tmp_path / "schema.json"
    schema.write_text('{\r\n"enum": ["café au lait"]}', encoding)
    done = branchline("ask", "--model", tiny(), "--data-dir", tmp_path, "--schema", schema, "Which?")
    assert (done.returncode, json.loads(done.stdout)) == (0, "café au lait")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "schema.json is not valid JSON"),
        ('{"type": "array", "uniqueItems": true}', "cannot be enforced"),
        ('{"const": "longer than the limit"}', "before its JSON had ended"),
    ],
)
def test_ask_fails_if_a_schema_cannot_be_kept(tiny, tmp_path, text, words):
    (schema := tmp_path / "schema.json").write_text(text)
    done = branchline(
        "ask", "--model", tiny(), "--data-dir", tmp_path, "--schema", schema, "--max-tokens=3", "Hi"
    )
    assert (done.returncode, words in done.stderr) == (1, True)


def test_bench_needs_no_library_for_the_window_the_endpoint_or_the_database(tiny, tmp_path):
    """It is run on machines that have only what `benchmarks.card` packs."""
    arguments = ["--model", tiny(), "--data-dir", tmp_path, "--tokens", 100]
    done = branchline("bench", *arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "llama_cpp" in imported) == (0, True)
    assert not imported & {"PySide6", "aiohttp", "httpx", "huggingface_hub", "openai", "sqlite_utils"}


def test_ask_names_a_bad_model(tmp_path):
    (tmp_path / "empty.gguf").touch()
    done = branchline("--data-dir", tmp_path, "ask", "--model", tmp_path / "empty.gguf", "Hi")
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "branchline: empty.gguf is empty.\n")


@pytest.mark.parametrize("value", ["-1", "1.5", "2147483648", "many"])
def test_a_bad_flag_is_refused(value, capsys):
    with pytest.raises(SystemExit):
        main([f"--conversation-cache-min-tokens={value}"])
    assert "not a whole number from 0 to 2147483647" in capsys.readouterr().err


def test_a_killed_process_leaves_the_partial_reply(streaming, qtbot, tiny, tmp_path):
    streaming.kill()
    streaming.wait()
    app = App(qtbot, tmp_path, tiny())
    question, reply = app.path
    assert (question.content, reply.state, bool(reply.content)) == (prose(500, 0), "interrupted", True)
    assert "Interrupted" in app.texts(app.view(reply))
    app.quit()


@pytest.mark.skipif(os.name != "posix", reason="SIGTERM")
def test_sigterm_leaves_the_chat_warm(streaming, qtbot, tiny, tmp_path):
    streaming.terminate()
    assert streaming.wait(60) == 0
    assert "--conversation-cache-slots 64" in (tmp_path / "logs" / "branchline.log").read_text()
    app = App(qtbot, tmp_path, tiny())
    app.chats.current.change_chat(sampling=None)
    app.message_actions.regenerate(app.path[-1])
    app.settle()
    assert app.path[-1].stats.read_tokens <= 32
    app.quit()


def test_a_second_launch_summons_the_first(qtbot, tmp_path):
    first = Instance(tmp_path)
    assert first.claim()
    with qtbot.waitSignal(first.summoned, timeout=PATIENCE):
        second = subprocess.Popen(
            [sys.executable, "-m", "app", "--data-dir", tmp_path], stderr=subprocess.PIPE
        )
    qtbot.waitUntil(lambda: second.poll() is not None, timeout=PATIENCE)
    assert b"already open" in second.communicate()[1]
    first.close()


def test_a_launch_while_the_last_one_quits_takes_over(qtbot, tmp_path):
    first = Instance(tmp_path)
    assert first.claim()

    def finish_quitting():
        time.sleep(0.5)  # it has not hung up yet, so the second launch has to wait
        first.close()

    first.summoned.connect(finish_quitting)
    with scripts.running(scripts.look, tmp_path) as (process, told):
        qtbot.waitSignal(first.summoned, timeout=PATIENCE).wait()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        assert "Welcome" in next(told)["labels"]
        assert process.wait() == 0


def test_other_commands_on_a_folder_that_is_in_use(streaming, tiny, tmp_path):
    served = branchline("serve", "--model", tiny(), "--data-dir", tmp_path, "--port", 0)
    assert (served.returncode, "Another Branchline is using" in served.stderr) == (1, True)
    (tmp_path / "export.json").write_text(json.dumps([chatgpt()]))
    assert "Imported 1 chat" in branchline("import", tmp_path / "export.json", "--data-dir", tmp_path).stdout
    assert branchline("export", tmp_path / "all.json", "--data-dir", tmp_path).returncode == 0
    assert len(json.loads((tmp_path / "all.json").read_bytes())) == 2


def test_doctor_names_the_device(capsys):
    assert main(["doctor"]) == 0
    assert "Device: " in capsys.readouterr().out


@pytest.mark.parametrize("command", [["ask", "Hi"], ["serve", "--port=0"]])
def test_a_command_whose_engine_dies_ends_with_an_error(tiny, tmp_path, command):
    broken = "import app.cli, engine.engine as e, sys; e.Engine.step = None; sys.exit(app.cli.main())"
    arguments = [sys.executable, "-c", broken, *command, "--model", tiny(), "--data-dir", tmp_path]
    done = subprocess.run(arguments, capture_output=True, encoding="utf-8", timeout=120)
    assert (done.returncode, done.stderr.count("The engine stopped:")) == (1, 1)
