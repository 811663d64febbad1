"""Maven's artifacts: pom.xml, with the parents and properties that the repository holds."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from html.entities import name2codepoint
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .files import ManifestFiles, address
from .records import MAVEN, Dependency, Package

FILES = ("pom.xml",)

_PROPERTY = re.compile(r"\$\{([\w.-]+)}|\$(\w+(?:\.\w+)*)")
_COORDINATES = re.compile(
    r"""(?:<groupId>|group *= *"|")([\w.-]+)(?:</groupId>\s*<artifactId>|", *name *= *"|:)([\w.-]+)"""
)
_PARENT = re.compile(r"<parent>.{0,1000}?</parent>", re.DOTALL)
_EXPANSIONS = 5
_LONGEST_VALUE = 300


def read(files: ManifestFiles) -> Iterator[Package | Dependency]:
    poms = {path: pom for path in files.called(*FILES) if (pom := files.parsed(path, _parse, "XML")) is not None}
    by_name = {(_inherited(pom, "groupId"), _text(pom, "artifactId")): pom for pom in poms.values()}
    for path, pom in poms.items():
        lineage = [pom]
        while (parent := by_name.get(_parent_of(lineage[-1]))) is not None and parent not in lineage:
            lineage.append(parent)
        yield from _read_pom(path, lineage)


def guess(path: str, text: str) -> Iterator[Package | Dependency]:
    """Yield the coordinates that a broken pom.xml or version catalog seems to hold."""
    folder = posixpath.dirname(path)
    head = text.partition("<dependenc")[0]
    group, artifact = (
        re.search(rf"<{tag}>([\w.-]+)<", _PARENT.sub("", head) + head) for tag in ("groupId", "artifactId")
    )
    if group and artifact:
        yield Package(MAVEN, f"{group[1]}:{artifact[1]}", folder)
    for coordinates in _COORDINATES.findall(text):
        yield Dependency(MAVEN, ":".join(coordinates), path, folder, guessed=True)


def expand(text: str, properties: Mapping[str, str]) -> str:
    """Fill in `${name}` and `$name`. Return an empty string if one of them is not known."""
    for _ in range(_EXPANSIONS):
        if "$" not in text or len(text) > _LONGEST_VALUE:
            break
        text = _PROPERTY.sub(lambda found: properties.get(found[1] or found[2], found[0]), text)
    return "" if "$" in text or len(text) > _LONGEST_VALUE else text


def _read_pom(path: str, lineage: list[Element]) -> Iterator[Package | Dependency]:
    """Read the first of `lineage`. The rest are its parents."""
    pom, folder = lineage[0], posixpath.dirname(path)
    properties = {
        entry.tag: (entry.text or "").strip() for held in reversed(lineage) for entry in held.iterfind("properties/*")
    }
    for key in ("groupId", "artifactId", "version"):
        properties |= dict.fromkeys((f"project.{key}", f"pom.{key}"), _inherited(pom, key))
        properties |= dict.fromkeys((f"project.parent.{key}", f"parent.{key}"), _text(pom, f"parent/{key}"))

    def coordinates(element: Element) -> tuple[str, str]:
        group, artifact, version = (
            expand(_inherited(element, key), properties) for key in ("groupId", "artifactId", "version")
        )
        return f"{group}:{artifact}" if group and artifact else "", version

    name, version = coordinates(pom)
    if name:
        urls = (_text(held, f"scm/{key}") for held in lineage for key in ("url", "connection"))
        homes = {address(expand(url, properties).removeprefix("scm:git:")) for url in urls} - {""}
        private = properties.get("maven.deploy.skip") == "true"
        yield Package(MAVEN, name, folder, version, private, tuple(sorted(homes)))
    managed = [entry for held in lineage[::-1] for entry in held.iterfind("dependencyManagement/dependencies/*")]
    managed_versions = dict(map(coordinates, managed))
    wanted = [
        *pom.iterfind("dependencies/*"),
        *pom.iterfind("profiles/profile/dependencies/*"),
        *pom.iterfind("parent"),
    ]
    wanted += pom.iterfind("dependencyManagement/dependencies/*[scope='import']")
    for name, version in map(coordinates, wanted):
        if name:
            yield Dependency(MAVEN, name, path, folder, version or managed_versions.get(name, ""))


def _parse(text: str) -> Element:
    if "<!ENTITY" in text:
        raise ValueError("it declares entities")
    # Maven knows the entities of HTML.
    text = re.sub(r"&(\w+);", lambda found: f"&#{name2codepoint.get(found[1], ord('?'))};", text.strip())
    root = ElementTree.fromstring(text)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _parent_of(pom: Element) -> tuple[str, str]:
    return _text(pom, "parent/groupId"), _text(pom, "parent/artifactId")


def _inherited(element: Element, key: str) -> str:
    return _text(element, key) or _text(element, f"parent/{key}")


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()
