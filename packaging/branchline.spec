"""The frozen folder, for PyInstaller. It holds the build of the engine that is installed."""

import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.config import CONF
from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

HERE = Path(CONF["specpath"])
ROOT = HERE.parent
DRAWING = ROOT / "resources" / "icons" / "branchline.svg"
# These read their own version, or their entry points, when they are imported.
METADATA = (
    "branchline",
    "httpcore2",
    "httpx2",
    "llama-cpp-python",
    "llguidance",
    "opentelemetry-api",
    "PySide6-Essentials",
)
ICON = str(Path(CONF["workpath"], "branchline.png"))

reader = QImageReader(str(DRAWING))
reader.setScaledSize(QSize(512, 512))
reader.read().save(ICON)

analysis = Analysis(
    [ROOT / "app" / "__main__.py"],
    pathex=[ROOT],
    binaries=[
        library
        for package in filter(find_spec, ("llama_cpp", "nvidia"))
        for library in collect_dynamic_libs(package, search_patterns=["*.dll", "*.dylib", "*.so", "*.so.*"])
    ],
    datas=[
        (ROOT / "resources", "resources"),
        *(
            file
            for name in ("chardet", "latex2mathml", "ziafont", "ziamath")
            for file in collect_data_files(name)
        ),
        *(file for name in METADATA for file in copy_metadata(name)),
    ],
    hiddenimports=[
        "resources",
        *(module for name in ("chardet", "ziamath") for module in collect_submodules(name)),
    ],
    excludes=["fontTools", "hf_xet", "matplotlib", "mypy", "pytest", "setuptools", "tkinter"],
)
archive = PYZ(analysis.pure)


def program(name, console):
    icon = None if sys.platform == "linux" else ICON
    return EXE(archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)


# Windows and macOS need a program of another kind to open a window without a terminal.
windowed = [] if sys.platform == "linux" else [program("branchline-window", console=False)]
folder = COLLECT(
    program("branchline", console=True), *windowed, analysis.binaries, analysis.datas, name="branchline"
)
if sys.platform == "darwin":
    BUNDLE(*windowed, analysis.binaries, analysis.datas, name="Branchline.app", icon=ICON)
if sys.platform == "linux":
    for file in (DRAWING, HERE / "branchline.desktop", HERE / "add-to-menu.sh"):
        shutil.copy(file, folder.name)
