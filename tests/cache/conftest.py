import pytest

from cache.cache import Cache
from cache.settings import CacheSettings


@pytest.fixture
def open_cache(tmp_path):
    caches = []

    def make(free_bytes=2**40, **settings):
        for earlier in caches:
            earlier.close()
        caches.append(
            Cache(CacheSettings(**{"min_free_mib": 0} | settings), tmp_path / "cache", lambda: free_bytes)
        )
        caches[-1].use_model("model")
        return caches[-1]

    yield make
    for cache in caches:
        cache.close()
