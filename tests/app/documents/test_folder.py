"""Which of a folder's files are listed, and which are ticked."""

import os
import shutil
import subprocess
from threading import Event

import pytest

from app.documents import folder
from app.documents.folder import list_folder, requests_for
from engine.errors import RefusedError


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def doubts(root):
    return {file.name.partition("/")[2]: file.doubt for file in list_folder(root, Event()).files}


@pytest.mark.skipif(not shutil.which("git"), reason="git is the oracle")
@pytest.mark.parametrize("part", [".", "src"])
def test_the_files_are_those_that_git_lists(tmp_path, part):
    names = """a.py a.log keep.log top src/top src/b.py src/b.log src/c.tmp src/deep/c.tmp src/build/d.py
        build/keep.log docs/a.md docs/b.md src/mine.txt src/山.py src/build.py"""
    rules = {
        ".gitignore": "\ufeff*.log\r\n!keep.log\r\nbuild/\r\n/top\r\ndocs/*\r\n!docs/a.md\r\n\\\r\n",
        "src/.gitignore": "!b.log\n/*.tmp\n",
    }
    write(tmp_path, dict.fromkeys(names.split(), "text") | rules)
    git = ["git", "-C", tmp_path / part, "-c", f"core.excludesFile={os.devnull}"]
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    write(tmp_path, {".git/info/exclude": "mine.txt\n"})
    listed = subprocess.check_output([*git, "ls-files", "-z", "--others", "--exclude-standard"])
    assert set(doubts(tmp_path / part)) == set(listed.decode().split("\0")[:-1])


def test_a_folder_that_its_repository_ignores_can_still_be_chosen(tmp_path):
    write(tmp_path, {".git/HEAD": "x", ".gitignore": "out/", "out/a.txt": "text"})
    assert doubts(tmp_path / "out") == {"a.txt": ""}


def test_secrets_and_what_is_no_use_are_not_ticked(tmp_path):
    secrets = [".env", "api/.env.local", "prod.ENV", "deploy/id_rsa", "tls/Server.PEM", "secrets/db.yaml"]
    files = {
        "main.py": "print()",
        "notes.txt": "text".encode("utf-16"),
        "book.docx": b"PK\0\0",
        "account.json": '{"key": "-----BEGIN ' + 'PRIVATE KEY-----"}',
        ".github/ci.yml": "on: push",
        "package-lock.json": "{}",
        "logo.png": "x",
        "a.out": b"\x7fELF\0",
        "data.csv": "1,2\n" * 100_000,
        "__init__.py": "",
        ".git/config": "[remote]",
        "node_modules/a/index.js": "x",
    }
    assert doubts(write(tmp_path, files | dict.fromkeys(secrets, "x"))) == {
        **dict.fromkeys(["main.py", "notes.txt", "book.docx"], ""),
        **dict.fromkeys([*secrets, "account.json"], "may hold secrets"),
        ".github/ci.yml": "hidden",
        "package-lock.json": "generated",
        "logo.png": "a picture",
        "a.out": "binary",
        "data.csv": "large",
        "__init__.py": "empty",
    }


@pytest.mark.skipif(os.name == "nt", reason="making a link needs a privilege")
def test_links_lead_nowhere_unasked(tmp_path):
    write(tmp_path, {"outside/private.txt": "text", "shop/a.py": "text"})
    (tmp_path / "shop/there").symlink_to(tmp_path / "outside")
    (tmp_path / "shop/loop").symlink_to(tmp_path / "shop")
    (tmp_path / "shop/b.py").symlink_to(tmp_path / "outside/private.txt")
    assert doubts(tmp_path / "shop") == {"a.py": "", "b.py": "a link"}


def test_a_folder_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "MAX_LISTED", 3)
    write(tmp_path, dict.fromkeys("abc", "text"))
    assert len(doubts(tmp_path)) == 3
    with pytest.raises(RefusedError, match="more than 3 files"):
        doubts(write(tmp_path, {"d": "text"}))


def test_what_changed_last_is_read_last(tmp_path):
    write(tmp_path, dict.fromkeys(["shop/a.py", "shop/src/b.py", "shop/z.py"], "text"))
    for time, name in enumerate(["z.py", "a.py", "src/b.py"], 1):
        os.utime(tmp_path / "shop" / name, (time * 1000, time * 1000))
    requests = requests_for(list_folder(tmp_path / "shop", Event()).files)
    assert [request.name for request in requests] == ["shop/z.py", "shop/a.py", "shop/src/b.py"]
