"""pyproject.toml declares the libraries that we import, and they install with no compiler wherever we claim to run."""

import ast
import os
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
DECLARED = {canonicalize_name(Requirement(line).name) for line in PROJECT["project"]["dependencies"]}
# One is Python's own from 3.14 on, and the other is installed only before that.
BY_PYTHON = {"compression", "backports", "backports-zstd"}
# uvicorn loads it.
NOT_IMPORTED = {"httptools"}
PYTHONS = list(SpecifierSet(PROJECT["project"]["requires-python"]).filter(f"3.{minor}" for minor in range(30)))
MACHINES = ("x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin")


def imported_modules():
    modules = set()
    for folder in PROJECT["tool"]["setuptools"]["package-dir"].values():
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    modules.update(alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    modules.add(node.module)
    return {module for module in modules if module.partition(".")[0] not in sys.stdlib_module_names}


def modules_of(distribution):
    """By their full names, since several distributions share `google` and `opentelemetry`."""
    files = [file for file in metadata.files(distribution) if file.suffix in (".py", ".so")]
    return {".".join([*file.parts[:-1], file.name.partition(".")[0]]).removesuffix(".__init__") for file in files}


def test_imports_and_declared_dependencies_agree():
    imported, provided = imported_modules() - BY_PYTHON, {name: modules_of(name) for name in DECLARED - BY_PYTHON}
    assert imported.difference(*provided.values()) == set(), "Declare these in pyproject.toml."
    assert {name for name, modules in provided.items() if not modules & imported} == NOT_IMPORTED


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("python", PYTHONS)
def test_every_locked_dependency_has_a_wheel(python, machine):
    command = [find_uv_bin(), "pip", "compile", "pyproject.toml", "--extra=pyrefly", "--constraints=requirements.lock"]
    command += ["--only-binary=:all:", f"--python-version={python}", f"--python-platform={machine}"]
    command += ["--no-annotate", "--no-header", "--no-python-downloads", f"--python={sys.executable}"]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env=environment)
    assert done.returncode == 0, done.stderr
    locked = {line.partition(" ")[0] for line in (ROOT / "requirements.lock").read_text("utf-8").splitlines()}
    assert set(done.stdout.split()) - locked == set(), "Write requirements.lock again."


PRETENCE = (
    "import sys, sysconfig, ensurepip; sys.version_info, sys.base_prefix = {};"
    " sysconfig.get_config_var = dict(CONFIG_ARGS='').get; exec(sys.argv[1])"
)


def set_up_with(folder, **versions):
    """Run scripts/setup with Pythons on PATH that claim these versions and prefixes, and stop it as it uses one."""
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    for name in ("pyproject.toml", "requirements.lock"):
        shutil.copy(ROOT / name, folder)
    (programs := folder / "bin").mkdir()
    for name in ("cat", "cksum", "dirname"):
        (programs / name).symlink_to(shutil.which(name))
    for name, version in versions.items():
        pretence = PRETENCE.format(version)
        (program := programs / name.replace("_", ".")).write_text(
            f'#!/bin/sh\n[ "$1" = -c ] && exec {sys.executable} -c "{pretence}" "$2"\necho "chose $0"; exit 9\n'
        )
        program.chmod(0o755)
    return lambda **chosen: subprocess.run(
        [folder / "scripts/setup"], capture_output=True, text=True, env={"PATH": str(programs), **chosen}
    )


def test_setup_passes_over_a_python_that_has_no_wheels_or_is_slow(tmp_path):
    too_new, self_built, packaged = ((3, 15, 0), "/usr"), ((3, 13, 0), "/opt"), ((3, 12, 4), "/usr")
    set_up = set_up_with(tmp_path, python3=too_new, python3_13=self_built, python3_12=packaged)
    assert set_up().stdout == f"chose {tmp_path}/bin/python3.12\n"
    refused = set_up(PYTHON="python3")
    assert refused.returncode == 1
    assert f"needs CPython {PYTHONS[0]} to {PYTHONS[-1]}" in refused.stderr
