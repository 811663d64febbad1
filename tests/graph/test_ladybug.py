"""Kùzu's fork stands in where Kùzu has no wheel, so the store must work on it unchanged."""

import subprocess
import sys
from pathlib import Path

# In a process of its own, because the two libraries register the same native types.
ON_THE_FORK = """
import sys, ladybug, pytest
sys.modules["kuzu"] = ladybug
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", *sys.argv[1:]]))
"""


def test_the_store_passes_its_tests_on_ladybug(tmp_path):
    tests = Path(__file__).with_name("test_store.py")
    arguments = [sys.executable, "-c", ON_THE_FORK, tests, "--basetemp", tmp_path / "run"]
    arguments += ["-k", "not with_readers[1]"]  # A second seed tries our own logic, and no more of the library.
    done = subprocess.run(arguments, capture_output=True, text=True, cwd=tests.parents[2])
    assert done.returncode == 0, done.stdout + done.stderr
