"""The five numbers that govern the cache."""

from dataclasses import dataclass, field

import psutil

MIB = 2**20
LARGEST = 2**31 - 1


def total_ram_mib() -> int:
    return psutil.virtual_memory().total // MIB


def _default_floor_mib() -> int:
    return min(2560, total_ram_mib() // 4)


def _default_ram_mib() -> int:
    return min(8192, (total_ram_mib() - _default_floor_mib()) * 2 // 5)


@dataclass(frozen=True)
class CacheSettings:
    """A negative number acts as 0."""

    ram_mib: int = field(default_factory=_default_ram_mib)
    slots: int = 64
    min_tokens: int = 0
    min_free_mib: int = field(default_factory=_default_floor_mib)
    disk_mib: int = 16384

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, max(0, value))

    @property
    def parks(self) -> bool:
        return self.ram_mib > 0 and self.slots > 0

    def wants(self, tokens: int) -> bool:
        return tokens >= self.min_tokens
