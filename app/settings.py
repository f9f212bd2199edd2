"""What the user chose, and the file that keeps it."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field, structs

from app.folders import Folders
from app.store.conversion import converted
from app.store.tool_values import ServerRecord, ToolLimits
from app.store.values import ModelRecord, PresetRecord
from cache.settings import CacheSettings
from engine.chat import ModelOptions, Remote, SamplerSettings, Sampling

ThemeChoice = Literal["system", "light", "dark"]
SMALLEST_ZOOM = 70
LARGEST_ZOOM = 200
FORMAT = 2

CACHE_FLAGS = {
    "ram_mib": "--conversation-cache-mib",
    "slots": "--conversation-cache-slots",
    "min_tokens": "--conversation-cache-min-tokens",
    "min_free_mib": "--conversation-cache-min-free-mib",
    "disk_mib": "--disk-cache-mib",
}
CACHE_HELP = {
    "ram_mib": "RAM for parked conversations and pins. 0 turns parking off.",
    "slots": "How many conversations and branches stay parked in RAM. 0 turns parking off.",
    "min_tokens": "Shorter conversations are not parked, so they never push out a long one.",
    "min_free_mib": "Nothing is parked if that would leave the computer less free RAM than this.",
    "disk_mib": "Disk space that keeps conversations warm across restarts. 0 turns it off.",
}


class Preset(Struct, frozen=True):
    system_prompt: str = ""
    sampling: Sampling = field(default_factory=Sampling)
    thinking: bool = True
    effort: str = ""


class KnownModel(Struct, frozen=True):
    options: ModelOptions = field(default_factory=ModelOptions)
    name: str = ""
    read_rate: float = 0
    remote: Remote | None = None


class EndpointSettings(Struct, frozen=True):
    enabled: bool = False
    port: Annotated[int, Meta(ge=0, le=65535)] = 8462
    api_key: str = ""
    # These three count only while there is a key.
    on_network: bool = False
    origins: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()


class SettingsRecord(Struct):
    """The file's own types, for the parts of the settings that hold the engine's types in memory."""

    format: int = 1  # files of that format had no such key
    models: dict[str, ModelRecord] = {}
    defaults: PresetRecord = PresetRecord()
    presets: dict[str, PresetRecord] = {}


class Settings(Struct, frozen=True):
    format: int = FORMAT
    cache: dict[str, int] = {}  # only what the user set; the other defaults follow the machine
    model: str = ""
    models: dict[str, KnownModel] = {}  # by path, most recent last
    model_folders: tuple[str, ...] = ()
    download_folder: str = ""  # empty: Branchline's own
    loading: str = ""  # still set at a start only if loading this model killed the process
    defaults: Preset = field(default_factory=Preset)
    presets: dict[str, Preset] = {}
    read_ahead: bool = True
    summarizes: bool = True
    endpoint: EndpointSettings = EndpointSettings()
    theme: ThemeChoice = "system"
    zoom_percent: Annotated[int, Meta(ge=SMALLEST_ZOOM, le=LARGEST_ZOOM)] = 100
    chat_id: str = ""
    geometry: bytes = b""
    panes: bytes = b""
    show_panel: bool = True
    speculates: bool = True
    alternatives: dict[str, tuple[str, ...]] = {}  # the ids of the replies that are side by side, by chat
    tool_servers: tuple[ServerRecord, ...] = ()
    tool_limits: ToolLimits = ToolLimits()

    def known_model(self, model: str, folders: Folders) -> KnownModel:
        return self.models.get(folders.model_path(model), KnownModel())

    def cache_settings(self, flags: dict[str, int]) -> CacheSettings:
        chosen = {name: value for name, value in (self.cache | flags).items() if name in CACHE_FLAGS}
        return replace(CacheSettings(), **chosen)


def load_settings(path: Path) -> tuple[Settings, str]:
    """The settings, and a notice if the file could not be used. Such a file is set aside, not lost."""
    try:
        text = path.read_text("utf-8-sig")
        record = msgspec.json.decode(text, type=SettingsRecord)
        settings = msgspec.convert(msgspec.json.decode(text) | msgspec.to_builtins(record), Settings)
        return _from_first_format(settings) if settings.format == 1 else settings, ""
    except FileNotFoundError:
        return Settings(), ""
    except ValueError as error:
        aside = path.replace(path.with_suffix(f".damaged-{int(time.time())}.json"))
        return (
            Settings(),
            f"The settings could not be read ({error}), so they were reset. The old file is {aside}.",
        )


def _from_first_format(settings: Settings) -> Settings:
    """Format 1 wrote its defaults out as if the user had chosen them. Those are now left to the model."""
    sampling = settings.defaults.sampling
    untouched: dict[str, Any] = {
        name: None
        for name, value in sampling.chosen_settings().items()
        if value == getattr(SamplerSettings, name)
    }
    defaults = structs.replace(settings.defaults, sampling=replace(sampling, **untouched))
    models = dict(settings.models)
    for path, known in settings.models.items():
        if known.options.kv_type == "f16":
            models[path] = structs.replace(known, options=replace(known.options, kv_type="auto"))
    return structs.replace(settings, format=FORMAT, defaults=defaults, models=models)


def save_settings(path: Path, settings: Settings) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    partial = path.with_suffix(".part")
    partial.touch(0o600)
    stored = structs.asdict(settings) | structs.asdict(converted(settings, SettingsRecord))
    partial.write_bytes(msgspec.json.format(msgspec.json.encode(stored)))
    partial.replace(path)
