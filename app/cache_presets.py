"""Three sizes of cache to choose from, each in proportion to the computer's RAM."""

from cache.settings import CacheSettings, total_ram_mib


def cache_presets() -> dict[str, dict[str, int]]:
    """The budgets by the preset's name. None touches the minimum length or the RAM floor."""
    usual = CacheSettings()
    above_floor_mib = total_ram_mib() - usual.min_free_mib
    return {
        "Light": {"ram_mib": usual.ram_mib // 4, "slots": 16, "disk_mib": 4096},
        "Balanced": {"ram_mib": usual.ram_mib, "slots": usual.slots, "disk_mib": usual.disk_mib},
        "Generous": {"ram_mib": min(32768, above_floor_mib * 3 // 5), "slots": 256, "disk_mib": 65536},
    }
