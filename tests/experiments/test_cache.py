import os

from experiments import cache

SCRIPT = """
from experiments import command

def main(_):
    import jax
    print(jax.jit(lambda x: x * 7)(6))

command.execute(main)
"""


def test_an_entry_that_was_cut_short_is_written_again(python, tmp_path):
    def run():
        assert python("-c", SCRIPT, **{cache.VARIABLE: "kept"}).communicate() == ("42\n", "")

    run()
    [entry] = (tmp_path / "kept").iterdir()
    for size in (0, entry.stat().st_size // 2):
        entry.write_bytes(entry.read_bytes()[:size])
        run()
        assert entry.stat().st_size > size
    written = entry.stat().st_mtime_ns
    run()
    assert entry.stat().st_mtime_ns == written


def test_the_entries_that_were_used_longest_ago_go_first(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 25)
    monkeypatch.setattr(cache.platformdirs, "user_cache_path", lambda _: tmp_path)
    for folder in (".compiled", "mine"):
        (tmp_path / folder).mkdir()
        for name, used in {"a-cache": 3, "b-cache": 1, "c-cache": 2, "notes": 0}.items():
            (tmp_path / folder / name).write_bytes(bytes(10))
            os.utime(tmp_path / folder / name, (used, 9))
    for environment in ({}, {cache.VARIABLE: str(tmp_path / "mine")}):
        monkeypatch.setattr(os, "environ", environment)
        with cache.kept():
            pass
    assert sorted(os.listdir(tmp_path / ".compiled")) == ["a-cache", "c-cache", "notes"]
    assert len(os.listdir(tmp_path / "mine")) == 4
