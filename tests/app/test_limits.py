"""Past each limit there is a clear refusal, in a process whose memory and CPU time are capped."""

import struct
import subprocess
import sys
import zipfile
import zlib

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="resource limits")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (8, 8))
from app.cli import main
from engine.prompt.template import Template
given = sys.argv[2:]
exec(sys.argv[1])
"""
ATTACH = "main(['extract', *given])"
COMMAND = "main(given)"


def refusal(statement, *given, **options):
    command = [sys.executable, "-c", CAPPED, statement, *map(str, given)]
    environment = {"OPENBLAS_NUM_THREADS": "1"}  # each takes memory of its own
    return subprocess.run(command, capture_output=True, text=True, env=environment, **options).stderr


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def zip_claiming(path, names, size):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, "[]")
            archive.getinfo(name).file_size = size
    return path


def test_a_message(tiny, tmp_path):
    ask = ("ask", "--model", tiny(), "--data-dir", tmp_path, "-")
    said = refusal(COMMAND, *ask, input="a river\n" * 1_100_000)
    assert "8,800,000 characters; the limit is 8,000,000" in said
    with open("/dev/zero") as endless:  # noqa: PTH123
        assert "the limit is 8,000,000 characters" in refusal(COMMAND, *ask, stdin=endless)


def test_a_message_within_that_limit_and_far_past_the_context(tiny, tmp_path):
    ask = ("ask", "--model", tiny(), "--data-dir", tmp_path, "-")
    assert "takes about 23,9" in refusal(COMMAND, *ask, input="山川" * 4_000_000, encoding="utf-8")


@pytest.mark.parametrize(
    ("write", "said"),
    [
        (lambda folder: sparse(folder / "a.txt", 2**40), "1,048,576 MiB; the limit is 100 MiB"),
        (lambda folder: sparse(folder / "a.txt", 90 * 2**20), "the limit is 8,000,000 characters"),
        (
            lambda folder: zip_claiming(folder / "a.docx", ["word/document.xml"], 2**30),
            "the limit is 100 MiB",
        ),
    ],
)
def test_an_attachment(tmp_path, write, said):
    assert said in refusal(ATTACH, write(tmp_path))


def test_an_image(tmp_path):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = b"IHDR" + struct.pack(">IIBBBBB", 90_000, 90_000, 8, 2, 0, 0, 0)
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT"))
    assert "8,100,000,000 pixels; the limit is 120,000,000" in refusal(ATTACH, tmp_path / "a.png")


def test_an_archive(tmp_path):
    archive = zip_claiming(tmp_path / "a.zip", [f"{n}.json" for n in range(30)], 2**30)
    assert "the limit is 20.0 GiB" in refusal(COMMAND, "import", archive, "--data-dir", tmp_path)


@pytest.mark.parametrize(
    "template",
    [
        "{{ 'a' * 10**12 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{% set n = namespace(s='a') %}{% for _ in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
    ],
)
def test_a_template(template):
    assert "too much memory (the limit is 512 MiB)" in refusal("Template(given[0])", template)
