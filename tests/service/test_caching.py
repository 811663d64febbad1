"""The bounded cache."""

from anchorline.core.caching import LruCache


def test_the_least_recently_used_values_make_room():
    cache = LruCache(6)
    assert [cache.get(key, str.upper) for key in ("a", "b", "c")] == ["A", "B", "C"]
    assert (cache.get("a", str.lower), cache.find("b")) == ("A", "B")
    assert cache.put("d", "DD") == ["B", "C"]
    assert cache.put("e", "larger than the cache") == ["A", "DD"]
    assert cache.values() == ["larger than the cache"]


def test_a_value_that_is_replaced_or_discarded_frees_its_room():
    cache, first, second = LruCache(2, size=lambda _: 1), object(), object()
    assert [cache.put("a", value) for value in (first, first, second)] == [[], [], [first]]
    cache.put("b", first)
    cache.discard("b")
    assert (cache.put("c", first), cache.find("b"), cache.values()) == ([], None, [second, first])
