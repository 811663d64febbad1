"""The libraries that the shipped packages import are the ones that pyproject.toml declares."""

import ast
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
DECLARED = {canonicalize_name(Requirement(line).name) for line in PROJECT["project"]["dependencies"]}
# Only the header files of one are read, and uvicorn loads the other.
NOT_IMPORTED = {"clang-tidy", "httptools"}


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
    imported, provided = imported_modules(), {name: modules_of(name) for name in DECLARED}
    assert imported.difference(*provided.values()) == set(), "Declare these in pyproject.toml."
    assert {name for name, modules in provided.items() if not modules & imported} == NOT_IMPORTED
