from cabcast.filesystem import locate


def test_a_lock_is_seen_while_it_is_held_and_looking_does_not_take_it(tmp_path):
    lock = locate(tmp_path) / "new" / "write.lock"
    assert not lock.is_locked()
    with lock.locked():
        assert lock.is_locked()
    assert not lock.is_locked()
