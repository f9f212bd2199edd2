"""What a folder's .gitignore files leave out, by git's rules."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pathspec import GitIgnoreSpec

from app.documents.text import read_text
from engine.errors import RefusedError

# Left out even where no .gitignore says so, because they hold thousands of files that nobody wrote.
_ALWAYS = GitIgnoreSpec.from_lines(
    [".git", ".hg/", ".svn/", "node_modules/", "__pycache__/", ".venv/", "venv/", ".*_cache/"]
)


@dataclass(frozen=True)
class Ignoring:
    """The rules in force in one directory. Each applies below the directory that it is paired with."""

    rules: tuple[tuple[Path, GitIgnoreSpec], ...] = ()  # the innermost last

    @classmethod
    def above(cls, root: Path) -> Self:
        """Those of the repository around a folder, unless they ignore the very folder that the user chose."""
        top = next((each for each in (root, *root.parents) if (each / ".git").exists()), root)
        ignoring = cls()._with(top, top / ".git" / "info" / "exclude")
        for directory in reversed(root.parents):
            if directory.is_relative_to(top):
                ignoring = ignoring.within(directory)
        return cls() if root != top and ignoring.ignores(root, is_directory=True) else ignoring

    def within(self, directory: Path) -> Self:
        return self._with(directory, directory / ".gitignore")

    def ignores(self, path: Path, is_directory: bool) -> bool:
        slash = "/" if is_directory else ""
        if _ALWAYS.match_file(path.name + slash):
            return True
        for directory, spec in reversed(self.rules):
            verdict = spec.check_file(path.relative_to(directory).as_posix() + slash).include
            if verdict is not None:
                return verdict
        return False

    def _with(self, directory: Path, file: Path) -> Self:
        """Like git, it passes over a line that is no pattern."""
        try:
            lines = read_text(file.name, file.read_bytes()).text.splitlines() if file.is_file() else []
        except (OSError, RefusedError):
            lines = []
        spec = GitIgnoreSpec.from_lines([])
        for line in lines:
            with suppress(ValueError, re.error):
                spec += GitIgnoreSpec.from_lines([line])
        return type(self)((*self.rules, (directory, spec))) if spec else self
