import random

import pytest

from engine.errors import RefusedError
from tests.app.documents.files import read

WESTERN = "Größe: 5 m², “schön” – très cher, 3 €.\nZweite Zeile für die Tür.\n"
RUSSIAN = "Привет, это заметка о встрече в понедельник.\n"
LOG = "\x1b[31mERROR\x1b[0m no\n\x1b[32mOK\x1b[0m\n" * 30


@pytest.fixture(autouse=True)
def western_computer(monkeypatch):
    monkeypatch.setattr("locale.getencoding", lambda: "cp1252")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((WESTERN, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")),
        (RUSSIAN, "cp1251"),
        ("これは会議のメモです。月曜日に会いましょう。\n", "cp932"),
        ("plain " * 50_000 + WESTERN, "utf-8"),
        ("1+1-2 is +ACI-not+ACI- UTF-7, and ~{<:Ky~} is not HZ\n", "ascii"),
    ],
    ids=lambda value: value[:9],
)
def test_text_as_people_save_it(text, encoding, newline):
    document = read("a.txt", text.replace("\n", newline).encode(encoding))
    assert document.text == text
    assert document.notices == ()
    assert document.encoding == (encoding if encoding.startswith("cp") else "")


@pytest.mark.parametrize(
    ("text", "code_page"),
    [
        ("fare,£7\n", "cp1252"),
        ("Brot;2 €\n", "cp1252"),
        ("21,°C\n3,µs\n", "cp1252"),
        ("Name;Ort\nSchäfer;Lübeck\n", "cp1252"),
        ("The price of the thing that you asked about is £5, and that is final.\n" * 30, "cp1252"),
        ("name;city\nNovák;Plzeň\n", "cp1250"),
        ("n;a\n1;да\n", "cp1251"),
    ],
    ids=lambda value: value[:9],
)
def test_too_little_evidence_means_the_computers_own_code_page(monkeypatch, text, code_page):
    monkeypatch.setattr("locale.getencoding", lambda: code_page)
    document = read("a.csv", text.encode(code_page))
    assert document.text == text
    assert document.encoding == code_page


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (RUSSIAN.encode() + b"caf\xe9\n", RUSSIAN + "caf�\n"),
        ("naïve 你好".encode()[:-1], "naïve 你�"),
        ("a price of 5 €".encode()[:-1], "a price of 5 �"),
        (RUSSIAN.encode()[1:], "�" + RUSSIAN[1:]),
    ],
)
def test_damaged_utf8_is_still_utf8(content, text):
    document = read("a.txt", content)
    assert document.text == text
    assert "1 unreadable character" in document.notices[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["", "Tür zu\n"])
def test_a_log_with_colours_and_a_run_of_nuls(encoding, ending):
    assert read("a.log", (LOG + ending).encode(encoding)).text == LOG + ending
    document = read("a.log", ("start\n" + "\0" * 4099 + "again\n" + ending).encode(encoding))
    assert document.text == "start\nagain\n" + ending
    assert "4,099 NUL characters" in document.notices[0]


def test_nuls_that_pad_a_field_go_and_those_between_words_leave_a_space():
    assert read("a.csv", b"name,town\n" * 30 + b"tea\0,one\0two\n").text.endswith("\ntea,one two\n")


def test_a_chosen_encoding_is_obeyed():
    document = read("a.txt", "да".encode("koi8-r"), encoding="koi8-r")
    assert document.text == "да"
    assert read("a.txt", document.source, encoding="cp1251").text == "ДБ"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.bin", bytes(range(256)) * 9, "binary file"),
        ("a.bin", random.Random(0).randbytes(5000), "binary file"),
        ("a.bin", bytes(4096), "binary file"),
        ("a.txt", b"", "holds no text"),
        ("a.txt", b" \r\n", "holds no text"),
        ("a.pdf", b"%PDF-1.7 cut", "damaged"),
        ("a.doc", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1 cut", "damaged"),
        ("a.png", b"\x89PNG\r\n cut", "damaged"),
        *((f"a.{suffix}", b"PK cut", "damaged") for suffix in ("docx", "xlsx", "pptx", "odt", "epub")),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_unreadable_files_name_the_cause(name, content, cause):
    with pytest.raises(RefusedError, match=f"{name} .*{cause}"):
        read(name, content)
