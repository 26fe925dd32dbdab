import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Work in an empty folder, with a feature cache of the test's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "skactive"
