import pytest

from tests.app.passages.books import book_text


@pytest.fixture
def book(tmp_path):
    path = tmp_path / "book.txt"
    path.write_text(book_text())
    return path
