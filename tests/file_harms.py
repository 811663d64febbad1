"""Ways to damage a file."""

import os
import random

FOLDER = os.path.dirname(__file__)


def delete(file):
    file.unlink(missing_ok=True)


def truncate(file):
    _overwrite(file, file.read_bytes()[: file.stat().st_size // 2])


def flip(file):
    """Changes a few bytes that are not padding."""
    content = bytearray(file.read_bytes())
    used = [at for at in range(0, len(content), 1 + len(content) // 20_000) if content[at]]
    for at in random.Random(len(used)).sample(used, min(len(used), 2 + len(used) // 200)):
        content[at] ^= 0x10
    _overwrite(file, content)


def _overwrite(file, content):
    if file.stat().st_nlink > 1:
        file.unlink()  # A mirror shares objects with its checkout.
    file.write_bytes(content)
