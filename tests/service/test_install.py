"""What users install works outside the checkout."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from harness import Cli, Repo, clean_environment

ROOT = Path(__file__).parents[2]
BEFORE = "def total(rows):\n    return sum(row.price * row.count for row in rows)\n\ndef pay(rows):\n    total(rows)\n"


class InstalledCli(Cli):
    def command(self, folder, *arguments):
        return [self.home.parent / "environment/bin/anchorline", "-C", folder, *arguments]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, env=clean_environment())
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files that git sees here, so that building leaves nothing in the checkout."""
    copy = Repo.create(tmp_path_factory.mktemp("install") / "source")
    for name in Repo(ROOT).git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (copy.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy.path / name)
    copy.commit()
    return copy


def test_an_installed_package_runs_the_main_job(source, tmp_path, repo):
    uv = (sys.executable, "-m", "uv", "--quiet")
    package = f"anchorline @ git+{source.path.as_uri()}"  # It is built into a wheel on the way.
    venv.create(tmp_path / "environment", symlinks=True)
    # With the dependencies that it declares and no others, linked from uv's cache.
    run(*uv, "pip", "install", "--python", tmp_path / "environment/bin/python", package)

    cli = InstalledCli(tmp_path / "home")
    cli.environment.pop("PYTHONPATH", None)
    try:
        repo.commit({"till.py": BEFORE})
        cli(repo, "index", ".")
        assert [row["name"] for row in cli(repo, "callers", "total", "--json").json["callers"]] == ["pay"]
        note = cli(repo, "note", "add", "Prices are in cents", "--on", "total", "--json").json["id"]

        def anchor():
            (only,) = cli(repo, "note", "list", "--json").json["notes"][0]["anchors"]
            return only["state"], only["symbol"]["name"]

        repo.commit({"till.py": BEFORE.replace("total", "amount")})
        cli(repo, "index", ".")
        assert anchor() == ("moved", "amount")
        repo.commit({"till.py": BEFORE.replace("total", "amount").replace(" * ", " / ")})
        cli(repo, "index", ".")
        assert anchor() == ("changed", "amount")
        cli(repo, "note", "confirm", str(note))
        assert anchor() == ("fresh", "amount")
    finally:
        cli.stop()
    shutil.rmtree(tmp_path / "environment")
