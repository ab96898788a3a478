from leakline.sources.traces.recent import Recent


def test_a_full_cache_starts_again():
    recent = Recent[int, str](10_000)
    assert [recent.keep(key, "kept", 4_000) for key in range(5)] == ["kept"] * 5
    assert [*recent] == [3, 4]
