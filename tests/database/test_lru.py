"""The cache that holds lattices, uploads, tiles and query results."""

from latticedb.database.lru import LruCache


def test_the_least_recently_used_value_is_evicted_first():
    cache = LruCache(lambda values: len(values) > 2)
    cache.put("a", 1)
    cache.put("b", 2)
    assert cache.get("a") == 1
    cache.put("c", 3)
    assert [cache.get(key) for key in "abc"] == [1, None, 3]


def test_the_newest_value_stays_even_if_it_alone_is_over_the_limit():
    cache = LruCache(lambda values: sum(values) > 10)
    cache.put("small", 1)
    cache.put("large", 11)
    assert "small" not in cache
    assert cache.get("large") == 11
