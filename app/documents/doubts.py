"""Why a file in a folder is not attached unless the user ticks it."""

import codecs
import re
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from app.documents.formats import IMAGE_SUFFIXES, is_document

LARGE_TEXT_BYTES = 256 * 2**10
SECRET = "may hold secrets"
EMPTY = "empty"

_SAMPLE_BYTES = 8192
_SECRET_NAMES = GitIgnoreSpec.from_lines(
    """.env* *.env .ssh/ .aws/ .gnupg/ .netrc .npmrc .pypirc .git-credentials id_rsa* id_dsa* id_ecdsa*
    id_ed25519* *.pem *.key *.ppk *.p12 *.pfx *.jks *.keystore *.kdbx *.tfstate* *.tfvars wp-config.php
    secret secret.* secrets secrets.* *.secret *.secrets client_secret* credentials credentials.*
    passwords.* token.json token.txt local.settings.json""".split()  # noqa: SIM905
)
_GENERATED_NAMES = GitIgnoreSpec.from_lines(
    ["*.lock", "*-lock.json", "*-lock.yaml", "go.sum", "*.min.js", "*.min.css", "*.map", "~$*"]
)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY")


def doubt_about(path: Path, name: str, size: int) -> str:
    """Empty if there is none. The name is the file's path within the folder."""
    lowered = PurePosixPath(name.lower())
    if not size:
        return EMPTY
    if _SECRET_NAMES.match_file(lowered):
        return SECRET
    if path.is_symlink():
        return "a link"
    if any(part.startswith(".") for part in lowered.parts):
        return "hidden"
    if _GENERATED_NAMES.match_file(lowered):
        return "generated"
    if lowered.suffix in IMAGE_SUFFIXES:
        return "a picture"
    if is_document(name):
        return ""
    return _doubt_about_content(path) or ("large" if size > LARGE_TEXT_BYTES else "")


def _doubt_about_content(path: Path) -> str:
    try:
        with path.open("rb") as file:
            sample = file.read(_SAMPLE_BYTES)
    except OSError:
        return "cannot be read"
    if _PRIVATE_KEY.search(sample):
        return SECRET
    is_utf16 = sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "binary" if b"\0" in sample and not is_utf16 else ""
