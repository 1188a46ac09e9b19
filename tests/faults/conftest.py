import os
import re

import pytest

CHILD = '''
"""Runs a command, and meets a fault as it is about to rename something to a given name."""
import os, re, resource, signal, sys, time

from experiments import cli

fault, pattern, earlier = sys.argv[1], sys.argv[2], int(sys.argv[3])
seen = []


def watch(event, arguments):
    if event == "os.rename" and re.search(pattern, os.fspath(arguments[1])):
        seen.append(arguments[1])
        if len(seen) == earlier + 1:
            meet()


def meet():
    if fault == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    elif fault == "wait":
        print("waiting", flush=True)
        time.sleep(600)
    else:
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(fault), int(fault)))


sys.addaudithook(watch)
if not pattern:
    meet()
sys.argv[1:4] = []
cli.main()
'''


@pytest.fixture
def faulty(python, tmp_path, monkeypatch):
    """Starts a command that meets `fault`: "kill", "wait", or the most bytes that a file may have.

    It does so at the start, or after `earlier` renamings to a name like `at`, as the next begins.
    """
    monkeypatch.chdir(tmp_path)

    def start(fault, *command, at="", earlier=0):
        same_bits = {"JAX_NUM_CPU_DEVICES": "4", "XLA_FLAGS": os.environ["XLA_FLAGS"]}
        return python("-c", CHILD, fault, at, earlier, *command, **same_bits)

    return start


@pytest.fixture
def pieces(tmp_path):
    """Lists what unfinished writes have left."""
    return lambda: [p.name for p in tmp_path.rglob("*") if re.search("partial|tmp", p.name)]
