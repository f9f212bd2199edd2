"""About 1,000 pages of public prose, from two packages of Debian 12. The text stays out of the repository.

The Debian Administrator's Handbook is by Raphaël Hertzog and Roland Mas, under CC BY-SA 3.0 or the GPL.
Python's documentation is by the Python Software Foundation, under its licence.
"""

import subprocess
from hashlib import sha256
from pathlib import Path

from app.documents.html import html_text

FOLDER = Path("build/downloads/passages")
PAGE_CHARACTERS = 3000

_PACKAGES = ("debian-handbook", "python3.11-doc")
_BOOKS = {
    "handbook": ("debian-handbook/html/en-US",),
    "python": tuple(
        f"python3.11/html/{part}" for part in ("tutorial", "howto", "faq", "reference", "using", "extending")
    ),
}


def books():
    """The text of each, by its name."""
    if not (FOLDER / "usr").exists():
        _fetch()
    documents = FOLDER / "usr/share/doc"
    return {
        name: "\n\n".join(
            html_text(page.name, page.read_text("utf-8"))
            for part in parts
            for page in sorted((documents / part).glob("*.html"))
        )
        for name, parts in _BOOKS.items()
    }


def label_of(paragraph):
    return sha256(paragraph.encode()).hexdigest()[:8]


def _fetch():
    FOLDER.mkdir(parents=True, exist_ok=True)
    subprocess.run(["apt-get", "download", *_PACKAGES], cwd=FOLDER, check=True)
    for package in FOLDER.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, FOLDER], check=True)
