"""Findings as CI shows them: GitHub's workflow commands, and SARIF."""

from __future__ import annotations

from . import Json, echo, print_json

_RULES = {
    "note-changed": "The code that a note is about has changed.",
    "note-gone": "The code that a note is about was deleted.",
    "note-unsure": "The code that a note is about could not be followed.",
    "document-gone": "A document names something that was deleted.",
    "document-renamed": "A document names something that was renamed or moved.",
    "document-contradicted": "A document says what the code contradicts.",
    "document-affected": "The code that a document describes has changed.",
}
_DATA_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _DATA_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})
# In a SARIF message, brackets would make a link and braces a placeholder.
_SARIF_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


class Annotation:
    """A message about one line of a file."""

    def __init__(self, rule: str, title: str, path: str, line: int, message: str) -> None:
        self.rule, self.title, self.path, self.line, self.message = rule, title, path, line, message
        self.is_advice = False
        self.spans: list[tuple[int, int, int]] = []
        """The text that it is about, and then its repeats: a line, the first column and the one after the last."""
        self.replacement = ""
        """The text that mends the document, in place of each span."""
        self.sarif_fields: Json = {}


def print_annotations(form: str, annotations: list[Annotation], notices: list[tuple[str, str]]) -> None:
    """Print in the form `sarif` or `github`. Each notice is a title and a text, and is about no line."""
    if form == "sarif":
        print_json(_sarif(annotations, [text for _, text in notices]))
        return
    for annotation in annotations:
        properties = f"file={annotation.path.translate(_PROPERTY_ESCAPES)},line={annotation.line}"
        if annotation.spans:
            _, start, end = annotation.spans[0]
            properties += f",col={start},endColumn={end - 1}"
        level = "notice" if annotation.is_advice else "warning"
        echo(f"::{level} {properties},title={annotation.title}::{annotation.message.translate(_DATA_ESCAPES)}")
    for title, text in notices:
        echo(f"::notice title={title}::{text.translate(_DATA_ESCAPES)}")


def _sarif(annotations: list[Annotation], notices: list[str]) -> Json:
    rules = [{"id": rule, "shortDescription": {"text": text}} for rule, text in _RULES.items()]
    run: Json = {
        "tool": {"driver": {"name": "Anchorline", "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(annotation) for annotation in annotations],
    }
    if notices:
        notifications = [{"level": "note", "message": _sarif_text(text)} for text in notices]
        run["invocations"] = [{"executionSuccessful": True, "toolExecutionNotifications": notifications}]
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _sarif_result(annotation: Annotation) -> Json:
    from urllib.parse import quote  # Slow to load.

    file = {"uri": quote(annotation.path), "uriBaseId": "%SRCROOT%"}
    regions = [{"startLine": line, "startColumn": start, "endColumn": end} for line, start, end in annotation.spans]
    region = regions[0] if regions else {"startLine": max(annotation.line, 1)}
    result: Json = {
        "ruleId": annotation.rule,
        "level": "note" if annotation.is_advice else "warning",
        "message": _sarif_text(annotation.message),
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": region}}],
    }
    if annotation.replacement:
        replacements = [{"deletedRegion": old, "insertedContent": {"text": annotation.replacement}} for old in regions]
        change = {"artifactLocation": file, "replacements": replacements}
        result["fixes"] = [{"description": _sarif_text(f"Write {annotation.replacement}"), "artifactChanges": [change]}]
    return result | annotation.sarif_fields


def _sarif_text(text: str) -> Json:
    return {"text": text.translate(_SARIF_ESCAPES)}
