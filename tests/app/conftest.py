import pytest

from tests.app.driver import App
from tests.app.traffic import Traffic


@pytest.fixture
def traffic(monkeypatch):
    """A test must name it before `app`."""
    return Traffic(monkeypatch)


@pytest.fixture
def app(qtbot, tiny, tmp_path, home):
    """The real window on the real engine, with everything under a folder whose name is not ASCII."""
    folder = tmp_path / "Абв 山田"
    folder.mkdir()
    model = folder / "модель.gguf"
    model.write_bytes(tiny().read_bytes())
    running = App(qtbot, folder, model)
    yield running
    running.quit()
