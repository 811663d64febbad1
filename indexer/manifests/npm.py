"""npm's packages: package.json, pnpm's catalogs, and the lock files of npm, Yarn, pnpm and Bun."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from ..languages.typescript.manifests import read_object, strings
from ..linking.layout import folders_above
from . import versions
from .files import ARCHIVES, ManifestFiles, address, path_outside, string, table
from .records import NPM, Dependency, Package

LOCK_FILES = ("npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock")
FILES = ("package.json", "pnpm-workspace.yaml", *LOCK_FILES)

_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_HOSTS = {"github": "github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org"}
_SHORTHAND = re.compile(r"(?:(github|gitlab|bitbucket):)?(\w[\w.-]*/[\w./-]+)")
_COMMIT_AT_END = re.compile(r"[#/=]([0-9a-f]{40})\b")
_PNPM_LINE = re.compile(r"""^( *)['"]?([^\s'":]+)['"]?:(?: +(\S+))?""", re.MULTILINE)


def read(files: ManifestFiles) -> Iterator[Package | Dependency]:
    for path in files.called("package.json"):
        manifest, folder = files.json(path), posixpath.dirname(path)
        if name := string(manifest, "name"):
            home = _git_address(string(manifest, "repository") or string(manifest.get("repository"), "url"))
            # A package that is published from a built copy is often marked private, against publishing the source.
            private = manifest.get("private") in (True, "true") and "publishConfig" not in manifest
            yield Package(NPM, name, folder, string(manifest, "version"), private, (home,) if home else ())
        for section in _SECTIONS:
            if manifest.get(section) and not table(manifest, section):
                files.refuse(path, f"Its `{section}` is not an object.")
            for key, written in table(manifest, section).items():
                if isinstance(written, str) and (dependency := _dependency(files, path, key, written.strip())):
                    yield replace(dependency, locked=_locked(files, path, key, written))


def _dependency(files: ManifestFiles, path: str, key: str, written: str) -> Dependency | None:
    """Return the dependency of one entry, or None if it lies in the repository."""
    dependency = Dependency(NPM, key, path, posixpath.dirname(path))
    if written.startswith("catalog:"):
        written = _from_catalog(files, path, key, written.removeprefix("catalog:"))
    if written.startswith("workspace:"):
        return None if _has_own_workspace(files, path) else replace(dependency, local=True)
    if alias := re.fullmatch(r"npm:(@?[a-zA-Z][^@]*)(?:@(.*))?", written):
        return replace(dependency, name=alias[1], alias=key if key != alias[1] else "", required=alias[2] or "")
    if written.startswith(("file:", "link:", "portal:", "./", "../", "/")):
        outside = path_outside(dependency.folder, re.sub(r"^\w+:(?://)?", "", written))
        return replace(dependency, source=outside) if outside or written.endswith(ARCHIVES) else None
    url, _, reference = written.partition("#")
    if url.endswith(ARCHIVES):
        return dependency
    if source := _git_address(url):
        return replace(dependency, source=source, required=re.sub(r"^(?:semver:|commit=|tag=|head=)", "", reference))
    return replace(dependency, required="" if "://" in written else written.removeprefix("npm:"))


def _has_own_workspace(files: ManifestFiles, path: str) -> bool:
    """Tell whether the repository declares a workspace around a manifest, with no member outside itself."""
    declared = [(found, files.json(found).get("workspaces")) for found in files.above(path, "package.json")]
    for found in files.above(path, "pnpm-workspace.yaml"):
        declared.append((found, files.yaml(found).get("packages")))
    members = [(posixpath.dirname(found), member) for found, listed in declared for member in strings(listed)]
    return bool(members) and not any(".." in member and path_outside(folder, member) for folder, member in members)


def _git_address(url: str) -> str:
    if short := _SHORTHAND.fullmatch(url):
        return address(f"https://{_HOSTS[short[1] or 'github']}/{short[2]}")
    # npm allows a colon between the host and the path of an ssh URL.
    return address(re.sub(r"^((?:git\+)?ssh://[^/:]+):(?!\d+/)", r"\1/", url)) if "/" in url else ""


def _from_catalog(files: ManifestFiles, path: str, key: str, catalog: str) -> str:
    holders: list[Any] = [files.yaml(found) for found in files.above(path, "pnpm-workspace.yaml")]
    for root in map(files.json, files.above(path, "package.json")):
        holders += [root, root.get("workspaces")]
    catalogs = [table(holder, "catalogs", catalog or "default") for holder in holders]
    if catalog in ("", "default"):
        catalogs += [table(holder, "catalog") for holder in holders]
    return next(filter(None, (string(entries, key) for entries in catalogs)), "")


def _locked(files: ManifestFiles, path: str, key: str, written: str) -> str:
    """Return the version or commit that the nearest lock file gives an entry."""
    if not (lock := next(files.above(path, *LOCK_FILES), "")):
        return ""
    inner = path.removeprefix(posixpath.dirname(lock)).lstrip("/")
    if lock.endswith("yarn.lock"):
        entries = table(files.parsed(lock, _yarn_versions, "YAML"))
        return string(entries, f"{key}@{written}", f"{key}@npm:{written}")
    if lock.endswith("bun.lock"):
        entries = table(files.parsed(lock, read_object, "JSON"), "packages")
        entry = entries.get(f"{string(files.json(path), 'name')}/{key}") or entries.get(key)
        return _pin(next(strings(entry), ""))
    if lock.endswith(".yaml"):
        return table(files.parsed(lock, _pnpm_versions, "YAML"), posixpath.dirname(inner) or ".").get(key, "")
    installed = table(files.json(lock), "packages")
    entries = (installed.get(posixpath.join(folder, "node_modules", key)) for folder in folders_above(inner))
    entry = next(filter(None, entries), table(files.json(lock), "dependencies", key))
    resolved = string(entry, "resolved")
    return _pin(resolved if resolved.startswith("git") else string(entry, "version"))


def _yarn_versions(text: str) -> dict[str, str]:
    """Return the version of each `name@range`, in the formats of Yarn 1 and of later ones."""
    found: dict[str, str] = {}
    keys: list[str] = []
    for line in text.splitlines():
        if line[:1] not in " #":
            keys = [key.strip(' "') for key in line.rstrip().removesuffix(":").split(",")]
        elif line.startswith("  version"):
            found |= dict.fromkeys(keys, _pin(line.split()[-1].strip('"')))
        elif line.startswith("  resol") and re.search(r"\.git#|git\+|codeload|#commit=", line):
            found |= dict.fromkeys(keys, _pin(line))
    return found


def _pnpm_versions(text: str) -> dict[str, dict[str, str]]:
    """Return the version of each direct dependency, by the folder of its user. A YAML parser would take seconds."""
    found: dict[str, dict[str, str]] = {}
    trail: list[str] = []
    for indent, key, value in _PNPM_LINE.findall(text):
        trail[len(indent) // 2 :] = [key]
        steps = trail[1:] if trail[0] == "importers" else [".", *trail]
        if value and len(steps) > 2 and steps[1] in _SECTIONS and steps[3:] in ([], ["version"]):
            found.setdefault(steps[0], {})[steps[2]] = _pin(re.split(r"[(_]", value.strip("'\""))[0])
    return found


def _pin(written: str) -> str:
    """Return the commit or the version at the end of a lock file's value."""
    if commit := _COMMIT_AT_END.search(written):
        return commit[1]
    version = re.split(r"[@/]", written)[-1]
    return version if versions.is_same(NPM, version, version) else ""
