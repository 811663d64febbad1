"""Finding the scripts that shell commands run, and the paths that they are given."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from ...core import limits
from ...core.patterns import regex
from .mentions import Finder, is_path
from .model import MentionKind

Word = tuple[int, str]
"""A word's offset and its text, without quotes around it."""

_TOKEN = regex(
    r"""\\\n|(?<!\S)#.*|<<-?\s?['"]?\w++['"]?|(?:"[^"\n]*+"|'[^'\n]*+'|\$\([^()\n]*+\)|<[\w-][^<>\n]*+>"""
    r"""|\\.|[^\s;&|()<>\\])++|[;&|]++|[<>]++|[()\n]"""
)
_PROMPT = regex(r"^[ \t>]*+(?:\([\w.-]++\) )?(?:[\w@:~/.-]*+\$|[%❯]|PS>) ", re.MULTILINE)
_PREFIX = regex(r"\w+=.*|[$%❯]|sudo|time|env|exec|npx|bunx|uvx|corepack")
_PROGRAM = regex(r"[a-z][\w.+-]*|[\w.-]*/[\w./-]+")
_SCRIPT = regex(r"[^\W\d][\w-]*+(?:[:./][\w-]++)*+")
_KNOWN = regex(r"cd|git|python[\d.]*|pytest|uv|poetry|node|tsx|(?:ba|z)?sh|source|cargo|go|docker|\./.+")
# What these are given is made by them, or is not in the repository.
_NO_PATHS = frozenset(
    "mkdir touch echo printf rm rmdir tee curl wget export ssh scp brew apt apt-get gh unzip tar set alias".split()
)
_NO_PATHS_AFTER = frozenset("clone checkout switch branch push pull merge rebase init new create get worktree".split())
_PROSE = frozenset("the that it is for to of sure".split())
_MAKING = frozenset(("init", "new", "create", "startproject", "create-project"))
_OUTPUT = regex(r">+|-[oO]|--(?:out|dest|target|log|save)[\w-]*")
_FOLDER_OPTIONS = frozenset("-C --prefix --cwd --dir --directory --working-dir".split())
# With these, the script is that of a package or a file that the command's folder does not tell.
_ELSEWHERE = frozenset("-w --workspace --workspaces -ws --filter -F -r --recursive -f --file --justfile -g".split())
_PACKAGE_COMMANDS = (
    "add audit bin cache ci config create dedupe deploy dlx doctor env exec fetch global help i import info init "
    "install licenses link list login logout ls outdated pack patch pm prune publish rebuild remove rm self-update "
    "set setup store un uninstall unlink up update upgrade version view why workspace workspaces x approve-builds"
)
_NPM_SCRIPTS = {("npm", "test"), ("npm", "start")}
_RUNNERS: dict[str, tuple[str, str | None]] = {
    # The words that come before a script, and the program's own commands if a script needs no such word.
    "npm": ("run run-script", None),
    "pnpm": ("run", _PACKAGE_COMMANDS),
    "yarn": ("run", _PACKAGE_COMMANDS),
    "bun": ("run", f"{_PACKAGE_COMMANDS} test build repl"),
    "composer": ("run run-script", f"{_PACKAGE_COMMANDS} require dump-autoload create-project show validate"),
    "deno": ("task", None),
    "pdm": ("run", None),
    **dict.fromkeys(("make", "just", "task", "poe"), ("", "")),
}


def read_commands(finder: Finder, start: int, end: int, is_shell: bool = True, is_wrapped: bool = False) -> None:
    """Read commands. If some lines have a prompt, the others are output.

    Unless the text is known to be shell, only a line with a prompt or a well-known program counts.
    In a wrapped text, such as a code span, a line break ends no command.
    """
    code = finder.text[start:end]
    code = re.sub(r"\n[ \t>]*", lambda found: " " * len(found[0]), code) if is_wrapped else code
    prompts = {start + found.end() for found in _PROMPT.finditer(code)}
    folder: str | None = ""
    cloned = chained = False
    made: set[str] = set()
    outer: list[str | None] = []
    for words, starts_line, has_prompt, goes_on in _commands(code, start, prompts):
        if words[0][1] == "(":
            outer.append(folder)
        elif words[0][1] == ")" and outer:
            folder = outer.pop()
        words = _without_prefixes(words)
        if not words or (prompts and not has_prompt) or not _PROGRAM.fullmatch(program := words[0][1]):
            continue
        if not (is_shell or has_prompt or program in _RUNNERS or _KNOWN.fullmatch(program)):
            continue
        if not is_shell and any(word in _PROSE for _, word in words):
            continue
        if program == "mkdir" or not _MAKING.isdisjoint(word for _, word in words[1:3]):
            made.update(word for _, word in words)
        if program in ("cd", "pushd") and len(words) > 1:
            at, name = words[1]
            if name in made:
                folder = None
                continue
            if cloned:
                folder, cloned = name.partition("/")[2] and _enter("", name.partition("/")[2]), False
                continue
            # Lines such as `cd web && make` and `cd api && make` are each meant to be run from the top.
            folder = _enter("" if chained and starts_line and not name.startswith("..") else folder, name)
            chained = starts_line and goes_on
            if folder and name.strip("./"):
                finder.add(MentionKind.PATH, at, name, folder)
        elif [word for _, word in words[:3]].count("clone"):
            cloned = True
            if _clones_another_project(words, finder.remotes):
                return
        elif folder is not None:
            script = _read_script(finder, words, folder) if program in _RUNNERS else None
            _read_paths(finder, [word for word in words if word != script], folder)


def spell_script(program: str, before: str, name: str) -> str:
    """Return the words that run a script in place of another, which follows the text `before`.

    `npm test` needs no `run`, but `npm unit` does, and `yarn publish` would run a command of yarn's own.
    """
    verbs, own = _RUNNERS[program]
    is_command = (program, name) not in _NPM_SCRIPTS if own is None else name in own.split()
    lacks_verb = re.search(rf"\b{program}\s++(?:-\S++\s++(?:(?!run|task)[^\s-]\S*+\s++)?)*+\Z", before)
    return f"{verbs.split()[0]} {name}" if is_command and lacks_verb else name


def _clones_another_project(words: list[Word], remotes: set[str]) -> bool:
    """Tell whether a clone's address ends in another name than any of `remotes`, as that of a fork does not."""
    addresses = [word for _, word in words if "://" in word or word.startswith("git@")]
    names = {remote.rpartition("/")[2] for remote in remotes}
    return bool(addresses and names) and not any(name in addresses[0].lower() for name in names)


def _commands(code: str, start: int, prompts: set[int]) -> Iterator[tuple[list[Word], bool, bool, bool]]:
    """Yield each command, whether it starts its line, whether that has a prompt, and whether the line goes on."""
    words: list[Word] = []
    starts_line, has_prompt, awaited, in_document = True, False, "", False
    for token in _TOKEN.finditer(code + "\n"):
        at, word = start + token.start(), token[0]
        if in_document:
            if word == awaited:
                awaited, in_document = "", False
            continue
        if at in prompts:
            words, starts_line, has_prompt = [], True, True
        if word[0] in ";&|()\n":
            if words:
                yield words, starts_line, has_prompt, word != "\n"
            if word in "()":
                yield [(at, word)], False, has_prompt, True
            words, starts_line = [], word == "\n"
            if starts_line:
                has_prompt, in_document = False, bool(awaited)
        elif word.startswith("<<"):
            awaited = word.strip("<-'\" ")
        elif word[0] != "#" and word != "\\\n" and (words or word[0] != ">"):
            is_quoted = len(word) > 2 and word[0] == word[-1] and word[0] in "'\""
            words.append((at + 1, word[1:-1]) if is_quoted else (at, word))


def _without_prefixes(words: list[Word]) -> list[Word]:
    words = words[next((index for index, (_, word) in enumerate(words) if not _PREFIX.fullmatch(word)), len(words)) :]
    is_wrapped = len(words) > 2 and words[1][1] in ("run", "exec", "-m") and words[2][1] in _RUNNERS
    return words[2:] if is_wrapped and words[0][1] not in ("npm", "pnpm", "yarn", "bun") else words


def _enter(folder: str | None, name: str) -> str | None:
    """Return the folder after a `cd`, with a slash unless it is the first one, or None if it is unknown."""
    if folder is None or not (is_path(name) or re.fullmatch(r"\.[./]*", name)) or len(folder) > limits.MENTION_CHARS:
        return None
    return f"{posixpath.normpath(folder + name)}/".removeprefix("./")


def _read_script(finder: Finder, words: list[Word], folder: str | None) -> Word | None:
    """Read the scripts of a command, and return the first one's word."""
    program, rest = words[0][1], iter(words[1:])
    verbs, own = _RUNNERS[program]
    scripts: list[Word] = []
    after_verb = is_over = False
    for at, word in rest:
        option, _, value = word.partition("=")
        if word == "--" or word[0] in "<>[$":
            break
        if option in _ELSEWHERE:
            return None
        if option in _FOLDER_OPTIONS:
            folder = _enter(folder, value or next(rest, (0, "?"))[1])
        elif word in verbs.split() and not (after_verb or scripts):
            after_verb = True
        elif word[0] == "-" or value or word.isdigit() or is_over:
            continue
        elif after_verb or (own is not None and word not in own.split()) or (program, word) in _NPM_SCRIPTS:
            scripts.append((at, word))
            is_over = program != "make"
        else:
            return None
    first = None
    for at, word in scripts:
        is_file = program != "make" and re.search(r"/|\.[cm]?[jt]sx?$|\.py$", word)
        if folder is not None and _SCRIPT.fullmatch(word) and not is_file:
            finder.add(MentionKind.SCRIPT, at, word, word, within=f"{program} {folder.rstrip('/')}".strip())
            first = first or (at, word)
    return first


def _read_paths(finder: Finder, words: list[Word], folder: str) -> None:
    names = [word for _, word in words]
    if names[0] in _NO_PATHS or (len(names) > 1 and names[1] in _NO_PATHS_AFTER):
        return
    if names[0] in ("cp", "mv", "ln", "rsync"):
        words = words[:-1]
    for index, (at, word) in enumerate(words):
        option, equals, value = word.partition("=") if word[0] == "-" else ("", "", word)
        if _OUTPUT.fullmatch(option or names[index - 1] * bool(index)):
            finder.outputs.add(posixpath.basename(value))
        elif (index or "/" in word) and (not (name := posixpath.basename(value)) or name not in finder.outputs):
            finder.path(at + len(option + equals), value, folder)
