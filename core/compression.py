"""Zstandard, which the standard library has from Python 3.14 on."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["compress", "zstd"]

_QUICK_AND_CHECKED: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: True,
}


def compress(content: bytes) -> bytes:
    """Compress derived data, with a checksum by which `zstd.decompress` finds damage."""
    return zstd.compress(content, options=_QUICK_AND_CHECKED)
