"""Finding what code mentions: a code span, or an example's imports, commands and drawn folders."""

from __future__ import annotations

import re

from ...core import limits
from ...core.patterns import regex
from .commands import read_commands
from .mentions import Finder, is_file_name, is_path
from .model import MentionKind

_SHELL = regex(r"(?:ba|z|k|fi|pw)?sh(?:ell)?(?:-?session|script)?|console|terminal|powershell|ps1|cmd|bat")
_PLAIN = regex(r"|te?xt|plain(?:text)?|none|default|tree|ascii")
_QUOTED_TEXT = regex(r"md|markdown|mdx|rst|json\w*|ya?ml|toml|mermaid|pytb")
_LEAD = r"[ \t>+]*+(?:\.\.\. |In \[\d+]: )?"
_MODULE = r"""["'](?P<module>[^"'\s]++)["']"""
_DOTTED = r"[\w.]++(?: as \w++)?"
_IMPORTS = [
    regex(rf"{_LEAD}{pattern}", re.MULTILINE)
    for pattern in (
        r"from (?P<module>[\w.]++) import (?P<names>\((?:#.*+|[^()#])*+\)|(?:\\\n|[^\n#;])++)",
        rf"(?:import|export)(?: type)?(?: [\w$]++,)? ?(?P<names>\{{[^{{}}]*+}})\s*+from ?{_MODULE}",
        rf"(?:const|let|var) (?P<names>\{{[^{{}}]*+}}) ?= ?(?:require|await import)\({_MODULE}",
        rf"(?:import (?:[\w$* ]+ )?|(?:(?:const|let|var|local) [\w$]++ ?= ?)?require[( ]|#include ){_MODULE}",
        r"import (?P<module>\w++(?:\.\w++)*+)\.(?P<names>\{[^{}]*+})",
        r"(?:pub )?use (?:function )?(?P<tree>\\?\w++(?:::|\\)[\w\s:,{}*\\]++);",
        rf"(?:import(?: static)?|using(?=.*;)) (?P<dotted>{_DOTTED}(?:, ?{_DOTTED})*+)\*?(?P<end>;)?[ \t]*+(?:$|#|//)",
        r"import \((?P<quoted>[^()]*+)\)",
    )
]
_IMPORT_LINE = regex(
    rf"^{_LEAD}(?:from|import|export|const|let|var|local|require|#include|use|pub|using)\b", re.MULTILINE
)
_IMPORTED = regex(
    r"(?:#|//).*|/\*(?s:.*?)(?:\*/|\Z)"
    r"|(?:\bas\s++|:\s*+)[\w$]++|\btype\s++(?=\w)|((?:[^\W\d]|\$)[\w$]*+)"
)
_USE_PART = regex(r"\bas\s++\w++|(\w++)(::|\\)?|[{},]")
# Text between these is a comment or a string, whose lines import nothing.
_INERT = regex(r'''^[ \t>]*+/\*(?s:.*?)(?:\*/|\Z)|"""(?s:.*?)(?:"""|\Z)''', re.MULTILINE)
_BRANCH = regex(r"([ \t│|>]*?)(?:[├└][─-]++|[|`+\\]--++)[ \t]?(?:[📁📂📄] )?(\S++)(.*)")
_DRAWN = regex(r"[├└][─-]|[|`+\\]-- ")


def read_span(finder: Finder, start: int, end: int) -> None:
    """Read the content of a code span."""
    if end - start > limits.MENTION_CHARS:
        return
    content = finder.text[start:end]
    start, content = end - len(content.lstrip()), content.strip()
    # `DEBUG=1 make test` is a command, though it starts as a setting does.
    is_command = " " in content and re.match(r"\w+=\S+ +[a-z.]", content)
    if (not is_command and finder.code(start, content)) or len(content.split(maxsplit=1)) < 2:
        return
    if not _read_imports(finder, start, start + len(content), ""):
        read_commands(finder, start, start + len(content), is_wrapped=True)


def read_example(finder: Finder, start: int, end: int, label: str) -> None:
    """Read a block of code, whose `label` may name its language."""
    label = re.split(r"[^\w-]", label.strip("{. ").lower(), maxsplit=1)[0]
    is_shell, is_plain = bool(_SHELL.fullmatch(label)), bool(_PLAIN.fullmatch(label))
    if (is_shell or is_plain) and _DRAWN.search(finder.text, start, end):
        _read_tree(finder, start, end)
    elif not _QUOTED_TEXT.fullmatch(label):
        has_imports = _read_imports(finder, start, end, label)
        if is_shell or (is_plain and not has_imports):
            read_commands(finder, start, end, is_shell)


def _read_imports(finder: Finder, start: int, end: int, label: str) -> bool:
    """Read the imports of some code by their shape, and return whether there are any."""
    code, has_any = finder.text[start:end], False
    if "/*" in code or '"""' in code:
        code = _INERT.sub(lambda found: " " * len(found[0]), code)

    def add(at: int, written: str, module: str | None = None) -> None:
        target, module = ("", written) if module is None else (written, module)
        finder.add(MentionKind.IMPORT, start + at, written, target, within=module)

    done = 0
    for line in _IMPORT_LINE.finditer(code):
        at = line.start()
        found = next(filter(None, (form.match(code, at, at + limits.IMPORT_CHARS) for form in _IMPORTS)), None)
        if found is None or at < done:
            continue
        parts, has_any, done = found.groupdict(), True, found.end()
        if "names" in parts and parts["names"].strip() != "*":
            for name in _IMPORTED.finditer(code, *found.span("names")):
                if name[1] and name[1] != "default" and not _is_removed(code, at, name.start()):
                    add(name.start(), name[1], parts["module"])
        elif "module" in parts:
            add(found.start("module"), parts["module"])
        elif "quoted" in parts:
            for module in re.finditer(r'(?m)^[ \t>+]*+(?:[\w.]++ )?"([^"\s]++)"', parts["quoted"]):
                add(found.start("quoted") + module.start(1), module[1])
        elif "tree" in parts:
            opened, prefix = [""], ""
            for part in _USE_PART.finditer(code, *found.span("tree")):
                if part[2]:
                    prefix += part[0]
                elif part[1] and part[1] != "self":
                    add(part.start(), part[1], prefix.rstrip(":\\"))
                elif part[0] == "{":
                    opened.append(prefix)
                elif part[0] in "},":
                    prefix = opened.pop() if part[0] == "}" and opened[1:] else opened[-1]
        else:
            for dotted in re.finditer(r"(\w[\w.]*)(?: as \w+)?", parts["dotted"]):
                module, _, name = dotted[1].rpartition(".")
                # Python's `import a.b` and `using A.B;` name modules. Elsewhere the last part is a member.
                is_member = parts["end"] or name[:1].isupper() or not re.match("$|i?py|doctest", label)
                if module and name and is_member and "using" not in line[0]:
                    add(found.start("dotted") + dotted.end(1) - len(name), name, module)
                else:
                    add(found.start("dotted") + dotted.start(), dotted[1].rstrip("."))
    return has_any


def _is_removed(code: str, start: int, at: int) -> bool:
    """Return whether an offset in the statement at `start` is on a line that a diff removes."""
    return code[max(start, code.rfind("\n", start, at)) : at].lstrip("\n\t >").startswith("-")


def _read_tree(finder: Finder, start: int, end: int) -> None:
    """Read a drawn tree of folders. Nothing is read below an entry that is no path."""
    above: list[tuple[int, str | None]] = [(-1, "")]
    for line in finder.text[start:end].split("\n"):
        if found := _BRANCH.match(line):
            while above[-1][0] >= found.end(1):
                above.pop()
            name, folder = found[2], above[-1][1]
            # Further words with no mark before them show a diagram, and not a file with its comment.
            is_entry = "/" in name or is_file_name(name) or not re.match(r" \w", found[3])
            if folder is not None and is_entry and is_path(name) and len(folder) <= limits.MENTION_CHARS:
                finder.add(MentionKind.PATH, start + found.start(2), name, folder + name)
                above.append((found.end(1), f"{folder}{name.rstrip('/')}/"))
            else:
                above.append((found.end(1), None))
        elif (words := line.lstrip(" \t>").split()) and words[0][0] not in "│|#":
            root = words[0].rstrip("/")
            is_root = is_path(root) and (words[0] != root or (len(words) == 1 and not is_file_name(root)))
            above = [(-1, "" if root == "." else f"{root.removeprefix('./')}/" if is_root else None)]
            if is_root and "/" in root.removeprefix("./"):
                finder.add(MentionKind.PATH, start + line.index(root), words[0], words[0])
        start += len(line) + 1
