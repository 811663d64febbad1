"""What the tests of submodules share: a library, a host that calls it and is called back, and ways to pin it."""

from harness import Repo

SUMS = "def tally(rows):\n    checked = [row for row in rows if row]\n    return sum(checked) * 3\n"
LIBRARY = {
    "__init__.py": "",
    "sums.py": SUMS,
    "hooks.py": "from till import close_day\n\ndef at_night():\n    return close_day([])\n",
}
HOST = {"till.py": "from lib.sums import tally\n\ndef close_day(rows):\n    return tally(rows)\n"}


def caller_of_tally(name):
    return {f"{name}.py": f"from .sums import tally\n\ndef {name}(rows):\n    return tally(rows)\n"}


def pin(host, commit, folder="lib", url="../libs/library"):
    """Commit a submodule without checking it out."""
    host.git("config", "--file", ".gitmodules", f"submodule.{folder}.path", folder)
    host.git("config", "--file", ".gitmodules", f"submodule.{folder}.url", url)
    (host.path / folder).mkdir(parents=True, exist_ok=True)
    host.git("add", ".gitmodules")
    host.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{folder}")
    host.git("-c", "maintenance.auto=false", "commit", "--quiet", "--allow-empty", "--message", f"Pin {folder}")
    return host.head


def check_out(host, folder="lib"):
    host.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive", "--quiet")
    return Repo(host.path / folder)


def callers(ask, where, symbol="tally", **fields):
    """Return the paths of the callers, and whether the answer is exact."""
    answer = ask("callers", where, symbol=symbol, **fields)
    return {row["path"] for row in answer["callers"]}, answer["exact"]
