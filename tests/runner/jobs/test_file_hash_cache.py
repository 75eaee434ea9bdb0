"""Invalidation of cached file digests."""

import os
import time

from indoorlab.runner.jobs import file_hash_cache
from indoorlab.runner.jobs.file_hash_cache import FileHashCache


def test_cached_digest_is_invalidated_by_edit_with_same_size_and_mtime(tmp_path, monkeypatch):
    monkeypatch.setattr(file_hash_cache, "_MIN_FILE_AGE_NS", 0)
    (file := tmp_path / "capture").write_text("old")
    os.utime(file, (0, 0))
    cache = FileHashCache(tmp_path / "saved.json")
    digest = cache.get_digest(file)
    cache.save()
    cache_path = tmp_path / "reloaded.json"
    cache_path.write_text((tmp_path / "saved.json").read_text().replace(digest, "cached"))
    assert FileHashCache(cache_path).get_digest(file) == "cached"
    time.sleep(0.02)  # Wait for the file system's timestamp to advance.
    file.write_text("new")
    os.utime(file, (0, 0))
    assert FileHashCache(cache_path).get_digest(file) not in (digest, "cached")
