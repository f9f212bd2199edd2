"""Where everything is kept."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from platformdirs import PlatformDirs

from engine.chat import STARTER
from engine.sources.starter import FILE_NAME


@dataclass(frozen=True)
class Folders:
    data: Path
    config: Path
    cache: Path

    @classmethod
    def under(cls, folder: Path | None) -> Self:
        """The system's usual places, if no folder is given."""
        if folder is not None:
            folder = folder.expanduser().resolve()
            return cls(folder, folder, folder / "cache")
        system = PlatformDirs("Branchline", appauthor=False)
        return cls(system.user_data_path, system.user_config_path, system.user_cache_path)

    @property
    def database(self) -> Path:
        return self.data / "branchline.db"

    @property
    def models(self) -> Path:
        return self.data / "models"

    def model_path(self, model: str) -> str:
        return str(self.models / FILE_NAME) if model == STARTER else model

    @property
    def log(self) -> Path:
        return self.data / "logs" / "branchline.log"

    @property
    def crash(self) -> Path:
        return self.log.with_name("crash.txt")

    @property
    def settings(self) -> Path:
        return self.config / "settings.json"
