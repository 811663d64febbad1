"""Rewriting of the macro uses that no grammar can read, by their shape alone. Every offset is kept.

A macro is a word in capitals or one that starts with two underscores. Its definition, which is usually in another
file, is not needed.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from ....core.patterns import regex
from .preprocessor import Preprocessed, Span, blank
from .scanning import LAUNCH

_MACRO = rb"(?:[A-Z][A-Z0-9_]{2,}+|__\w++|_[A-Z]\w*_|_[A-Z][A-Z0-9]*+_[A-Z0-9_]++)(?!\w)"
_ARGUMENTS = rb"\((?:[^()]++|\((?:[^()]++|\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\))*+\))*+\)"
_LOOP = rb"(?:\w*(?:for_?each|FOR_?EACH)|FOR_)\w*+"
_LOWERCASE_ATTRIBUTES = regex(rb" (noinline|noinline_for_stack|notrace|noinstr|nokprobe_inline)(?= \w|\n\w)")
_LEADING_ATTRIBUTES = regex(
    rb"\n(asmlinkage|noinline|noinline_for_stack|notrace|noinstr|local|_Noreturn)(?= \w+[ *]+\w)"
)
# Most words in capitals are constants or calls inside expressions. Ruling those out here saves a step in Python.
_CANDIDATE = regex(
    rb"[A-Z_](?<![\w.].)(?:(?<=_)(?:_\w++|[A-Z]\w*_\b|[A-Z][A-Z0-9]*+_[A-Z0-9_]++\b)|(?<!_)[A-Z0-9_]{2,}+\b)"
    rb"(?=\s*+(?:[\w*&~{}\[;:]|=[^=]|\Z|%b\s*+(?:[\w*~{}\[;:=]|\Z)))|__(?<=[\w)\]] __)\w++(?=[,)(])" % _ARGUMENTS
)
_CONSTRUCTOR = regex(
    rb"\s*(?:(?:\w+::)*(\w+)(?:<[^;(){}]*>)?::(?:~|\1\s*\(|operator )"
    rb"|\w+%b\s*(?::[^:]|= ?de|(?:noexcept|[A-Z_]+)\s*:[^:]))" % _ARGUMENTS
)
_CALL_ARGUMENTS = regex(rb"\s*" + _ARGUMENTS)
_LOOP_WORD = regex(rb"for_?each|FOR(?:_?EACH|_)")
_LOOP_HEAD = regex(rb"[ \t]+(%b)\s*%b\s*[\w{(*+]" % (_LOOP, _ARGUMENTS))
_LOOP_TAIL = regex(rb"\} (while_\w+)\(")
# With no semicolon, as `module_init(start)`. Several may follow each other.
_LINE_OF_CALL = rb"[a-z_]\w*+\(\w++(?:, ?\w++)*+\)"
_LONE_CALL = regex(rb"\n(%b)(?=(?:\n%b){0,4}\n(?:static |\s*(?:\Z|\n[A-Za-z])))" % (_LINE_OF_CALL, _LINE_OF_CALL))
_CLASS_HEAD = regex(
    rb"(?:class|struct|union)\s+((?:(?:%b|alignas|\[\[[^\]]*+\]\])\s*(?:%b\s*)?)+)(?!final\b)[A-Za-z_][\w:]*+\s*"
    rb"(?:\w*(?:final|FINAL)\w*\s*)?(?:[{<]|:[^:])" % (_MACRO, _ARGUMENTS)
)
_CLASS_TAIL = regex(
    rb"(?:class|struct) +(?:%b +)?(?!%b)\w+(?:<[^;{}]{0,200}>)?\s+(%b)\s*(?:\{|:[^:])" % ((_MACRO,) * 3)
)
# Each group of these is blanked.
_TYPE_ARGUMENTS = (
    regex(rb",\s*+((?:const )?(?:(?:struct|union|enum|unsigned) )?)\w++ ?(\**)(?<![ \w])(?=\s*[,)])"),
    regex(rb",\s*+((?:const )?(?:struct|union|enum|unsigned) )\w++(?=\s*[,)])"),
    regex(rb"\((?<=\w\()(?<!sizeof\()((?:struct|union|enum|unsigned) )\w++ ?(\**)(?=[,)])"),
)
_UNREADABLE = (
    regex(rb'"\s*((?:PRI|SCN)\w+)'),
    regex(rb"\(([\w:]++)(?<=::)\*"),
    regex(rb"\((?<=[A-Z]{3}\()\s*((?:const )?auto[&* ]+)\w+,"),
    regex(rb"template (?:class|struct) (%b) " % _MACRO),
    regex(rb"new [\w:]+ ?(\*+)\["),
    regex(rb"enum\s*+(:[\w\s:]++)\{"),
    regex(rb"(inline) friend "),
    regex(rb"(?:class|struct) \w++ (\w+_final)\s*+[:{]"),
    # A macro on a line of its own that stands for some optional parameters or arguments.
    regex(rb"[(,]\s*?\n[ \t]*+([A-Z][A-Z0-9]*+_[A-Z0-9_]{8,}+)[ \t]*+\n\s*+[A-Za-z_]"),
    regex(rb"\n(?<=[\w)]\n)[ \t]*+([A-Z][A-Z0-9]*+_[A-Z0-9_]{8,}+)\s*+\)"),
    regex(rb"namespace \w++ (%b(?:%b)?+)\s*+\{" % (_MACRO, _ARGUMENTS)),
    regex(rb"~\w++(<[\w\s,:*<>]*>)\(\)"),
    regex(rb"(?:public|protected|private)[ \t]++(%b(?:\s*+%b)?+)[ \t]++[A-Za-z_]" % (_MACRO, _ARGUMENTS)),
    regex(rb"[*&] ?[a-z]\w*+ (%b)\s*+[,)]" % _MACRO),
    regex(rb"va_arg ?\(\w+, ?(const )?[\w:]+ ?(\*+)\)"),
)
_OPERATOR_ARGUMENT = regex(rb",\s*+([<>!=]=|[<>])(?=\s*[,)])")
_BASIC_TYPE_ARGUMENT = regex(rb"[(,]\s*(?:int|bool|char|long|unsigned|float|double|void)\b")
_DECLARING = regex(rb"\w*(?:DEFINE_|DECLARE_|LIST_HEAD)\w*")
_DECLARED_NAME = regex(rb"\s*\(\s*(\w+)\s*[,)]")
_SECOND_NAME = regex(rb"\s*\([^,]*,\s*(\w+)\s*[,)]")
_POINTER_TO_FUNCTION = regex(rb"\s*\*\s*\w*\s*\)\s*\(")
_TOKEN_BEFORE = regex(rb"\s*(\w+|::|>-|\S|)")
_TOKEN_AFTER = regex(rb"\s*(\w+|::|->|\S|)")
_TYPE_THEN_NAME = regex(
    rb"\s*(?:::)?[A-Za-z_][\w:]*+(?:\s*<[^;(){}]*>[\w:]*+)?[\s*&]++(?:[A-Za-z_]|\(\s*\*|\(\w+\) ?\()"
)
_FUNCTION_NAME = regex(rb"[\s*]*(?!%b)[A-Za-z_][\w:]*\s*\(" % _MACRO)
_ONLY_A_TYPE = regex(rb"\s*\(\s*[A-Za-z_][\w\s:<>]*[\s*&]*\)")
_BODY_HEAD = regex(rb"(?<!enum )\b(?:struct|union|class|namespace)\b[\w\s:,<>]*\Z")
_ENDS_OPERATOR = regex(rb"\boperator\s*+(?:[^\w\s(]{1,3}|\(\))\Z")
_IS_MACRO = regex(_MACRO)
_WORD = regex(rb"[A-Za-z_]\w*")

_BASIC_TYPES = frozenset(b"void char short int long float double signed unsigned bool auto".split())
_TAGS = frozenset(b"struct class union enum typename namespace".split())
_QUALIFIERS = frozenset(b"const volatile restrict".split())
_SPECIFIERS = frozenset(b"static extern inline virtual explicit constexpr friend typedef mutable register".split())
_STATEMENTS = frozenset(
    b"return else case goto do if while for switch sizeof new delete throw using operator co_return co_await co_yield"
    b" and or not public private protected template".split()
)
_STARTS_DECLARATION = _BASIC_TYPES | _TAGS | _SPECIFIERS | {b"template", b"using", b"operator", b"~"}
_NO_TYPE = _TAGS | _QUALIFIERS | _SPECIFIERS | _STATEMENTS
_AFTER_OPERATOR = frozenset({b"= ", b"| ", b"+ ", b"- ", b"< ", b"? ", b"/ "})
_AFTER_PARAMETERS = frozenset(b"const override final noexcept".split())
_OPERATORS = frozenset(b"= | + - / % < ! ? ^ ~ [ -> :: return case sizeof".split())
_BOUNDARIES = (b"", b";", b"{", b"}", b":")
_ATTRIBUTES = regex(rb"__(?:attribute(?:__)?|declspec|extension__|packed|\w*aligned\w*|randomize_layout|printf)")
_KEYWORDS = regex(rb"__(?:asm|volatile|typeof|try|except|finally|int\d+)_*")
_CUDA_ATTRIBUTES = regex(
    rb"__(?:global|device|host|shared|constant|managed|forceinline|noinline|restrict|grid_constant)__\b"
    rb"|__(?:launch_bounds|cluster_dims|maxnreg|align)__\s*%b" % _ARGUMENTS
)
_LAUNCH = regex(LAUNCH)
_LINE_OF_USE = regex(
    rb"\n[ \t]*+((\w++)%b)(?=[ \t]*+\n\s*+(?!const\b|noexcept\b|override\b|throw\b)[\w}])" % _ARGUMENTS
)
_HAS_MACRO_PREFIX = regex(rb"[A-Z]{2,}+_[A-Z]{2}")
_GROUP = regex(_ARGUMENTS)
_MACRO_CALL = regex(rb"([A-Z](?<!\w.)[A-Z0-9_]{2,}+)(?=\(\s*+,|\([^\n]{0,300}?(?:;| =) ?\))(%b)" % _ARGUMENTS)
MACRO_USE = regex(rb"\b%b(?:\s*+%b)?" % (_MACRO, _ARGUMENTS))
_LINE_ENDS = regex(rb"[ \t]*+\n([ \t]*+\n)?+")
# Valid C++ that the grammar lacks, each with a stand-in.
_STAND_INS = (
    (regex(rb"->\*(?<!operator->\*)(?<!operator ->\*)|\.\*(?<!\d\.\*)"), b"+"),
    (regex(rb"= ?\{ ?\}(?=\s*+[,)])"), b"=0"),
    (regex(rb"unsigned(?=\((?!\*))"), b"int"),
)
_LOOKED_BACK = 400


@dataclass
class MacroUses:
    """What the rewriting hid from the parser, and extraction still needs."""

    functions: dict[int, tuple[int, int]] = field(default_factory=dict)
    """For each macro that heads a function, as `TEST(A, B)` does: by its start, where its name and arguments end."""
    calls: list[Span] = field(default_factory=list)
    """The names of macros that head a loop or wrap optional code."""
    opens_namespace: bool = False


def rewrite_macro_uses(file: Preprocessed, is_cpp: bool) -> MacroUses:
    """Edit `file.code` in place, so that the grammar can read it."""
    code, uses = file.code, MacroUses()
    if is_cpp:
        _rewrite_cuda(file)
        for pattern, stand_in in _STAND_INS:
            for found in pattern.finditer(bytes(code)):
                code[found.start() : found.end()] = stand_in.ljust(len(found[0]))
        _unwrap_fragments(code, uses)
        _hide_mixed_case_lines(file)
    text = bytes(code)
    for pattern in (_CLASS_TAIL, _CLASS_HEAD, _LOWERCASE_ATTRIBUTES, _LEADING_ATTRIBUTES):
        for found in pattern.finditer(text):
            blank(code, *found.span(1))
    _rewrite_loops(code, text, uses)
    for call in _LONE_CALL.finditer(text):
        if _before(code, call.start())[0] in _BOUNDARIES:
            file.unparsed.append(call.span(1))
            blank(code, *call.span(1))
    for found in _CANDIDATE.finditer(text):
        start, end = found.span()
        is_operand = text[start - 2 : start] in _AFTER_OPERATOR or text[start - 7 : start] == b"return "
        if not is_operand and code[start] == text[start] and not _KEYWORDS.fullmatch(found[0]):
            _rewrite_use(file, uses, start, end, is_cpp)
    # In C: `container_of(p, struct page, lru)`. In C++ the same text may be a parameter that tells overloads apart.
    for pattern in _UNREADABLE if is_cpp else (_UNREADABLE[0], *_TYPE_ARGUMENTS):
        for found in pattern.finditer(text):
            for group in range(1, pattern.groups + 1):
                blank(code, *found.span(group))
    for operator in _OPERATOR_ARGUMENT.finditer(text):
        if code[operator.start(1)] == operator[1][0]:
            code[operator.start(1) : operator.end(1)] = b"0".ljust(len(operator[1]))
    return uses


def _rewrite_cuda(file: Preprocessed) -> None:
    """Turn CUDA into plain C++, where a kernel's launch is a call."""
    text = bytes(file.code)
    for attribute in _CUDA_ATTRIBUTES.finditer(text):
        blank(file.code, *attribute.span())
    for launch in _LAUNCH.finditer(text):
        file.unparsed.append(launch.span(1))
        blank(file.code, *launch.span())


def _unwrap_fragments(code: bytearray, uses: MacroUses) -> None:
    """Leave only the argument of a macro that wraps optional code, as in `IF_DEBUG(check();)` or `IF_DEBUG(, name)`."""
    for found in _MACRO_CALL.finditer(bytes(code)):
        inside = found[2][1:-1].strip()
        is_fragment = inside.endswith((b";", b" =")) or inside.startswith(b",")
        if is_fragment and b"," not in _GROUP.sub(b"", inside[1:]):
            blank(code, found.start(), found.start(2) + 1)
            blank(code, found.end() - 1, found.end())
            uses.calls.append(found.span(1))


def _hide_mixed_case_lines(file: Preprocessed) -> None:
    """Blank the lines that hold only a macro's use with no semicolon, where its name is not all in capitals."""
    code, own = file.code, {macro.name.encode() for macro in file.macros if macro.parameters is not None}
    for found in _LINE_OF_USE.finditer(bytes(code)):
        is_macro = (found[2] in own or _HAS_MACRO_PREFIX.match(found[2])) and not _IS_MACRO.fullmatch(found[2])
        if is_macro and _before(code, found.start(1))[0] in _BOUNDARIES:
            file.unparsed.append(found.span(1))
            blank(code, *found.span(1))


def _rewrite_loops(code: bytearray, text: bytes, uses: MacroUses) -> None:
    for tail in _LOOP_TAIL.finditer(text):
        code[tail.start(1) : tail.end(1)] = b"while".ljust(len(tail[1]))
        uses.calls.append(tail.span(1))
    for word in _LOOP_WORD.finditer(text):
        line = text.rfind(b"\n", max(word.start() - _LOOKED_BACK, 0), word.start())
        if line >= 0 and (head := _LOOP_HEAD.match(text, line + 1)) and head.start(1) <= word.start() < head.end(1):
            code[head.start(1) : head.end(1)] = b"while".ljust(len(head[1]))
            uses.calls.append(head.span(1))


def _rewrite_use(file: Preprocessed, uses: MacroUses, start: int, name_end: int, is_cpp: bool) -> None:
    code = file.code
    before, before_start = _before(code, start)
    name = bytes(code[start:name_end])
    is_attribute = name.startswith(b"__") and _ATTRIBUTES.fullmatch(name)
    if not is_attribute and before in _OPERATORS:
        return
    arguments = _CALL_ARGUMENTS.match(code, name_end)
    end = arguments.end() if arguments else name_end
    after = _after(code, end)
    if is_attribute or _is_suffix(code, before, before_start, after, bool(arguments)):
        blank(code, start, end)
    elif not arguments:
        if name == b"__force" or _is_decoration(code, before, before_start, end, after):
            uses.opens_namespace |= b"NAMESPACE" in name or b"_NS_" in name
            blank(code, start, end)
    elif after == b"{":
        is_indented = start > 0 and code[start - 1] != ord("\n")
        is_static = before == b"static" and not is_cpp  # In C++, the grammar reads that as a function already.
        is_head = is_static or (before in _BOUNDARIES[:4] and (not is_indented or b"TEST" in name))
        if is_head and b"\n" not in code[start : start + 4]:
            blank(code, before_start if is_static else start, end)
            code[start : start + 4], code[end - 1] = b"T f(", ord(")")
            uses.functions[start] = name_end, end
    elif after == b";":
        if _DECLARING.fullmatch(name) and (before == b"static" or (before in b";{" and code[start - 1] == ord("\t"))):
            _rewrite_declaration(file, (start, name_end, end), b"PER_CPU" in name)
        elif before in b";{}" and code[start - 1 : start] == b"\n" and _BASIC_TYPE_ARGUMENT.search(code, name_end, end):
            file.unparsed.append((start, end))  # `DEFINE_FLAG(int, limit, 8);`
            blank(code, start, end + (code[end] == ord(";")))
    elif after in (b"", b"}", b"~", b"*", b"[") or _WORD.match(after):
        _rewrite_call(file, uses, before, (start, name_end, end), after)


def _rewrite_declaration(file: Preprocessed, at: tuple[int, int, int], is_typed: bool) -> None:
    """Turn `DEFINE_MUTEX(lock)` or `DEFINE_PER_CPU(int, count)` into a variable."""
    code, (start, name_end, end) = file.code, at
    if declared := (_SECOND_NAME if is_typed else _DECLARED_NAME).match(code, name_end, end):
        name_start, name_stop = declared.span(1)
        file.unparsed.append((start, end))
        blank(code, start + 1, name_start)
        blank(code, name_stop, end)


def _rewrite_call(file: Preprocessed, uses: MacroUses, before: bytes, at: tuple[int, int, int], after: bytes) -> None:
    """Blank a `MACRO(...)` that is followed by a word, as no expression is."""
    code, (start, name_end, end) = file.code, at
    line_end = _LINE_ENDS.match(code, end)
    ends_line, ends_paragraph = bool(line_end), bool(line_end and line_end[1])
    if before in (b"(", b"*", b"&", b"]") or before in _TAGS or (before == b"," and not ends_line):
        return
    is_member = before in b";}," or _opens_body(code, _before(code, start)[1])
    if after in _AFTER_PARAMETERS - {b"const"} or (after == b"}" and not is_member):
        return
    is_indented = start > 0 and code[start - 1] in b" \t"
    is_function = _FUNCTION_NAME.match(code, end) and after not in _STATEMENTS and after not in _BASIC_TYPES
    if (
        is_function
        and _ONLY_A_TYPE.fullmatch(code, name_end, end)
        and not ((is_indented and ends_line) or ends_paragraph)
    ):
        blank(code, start, code.index(b"(", name_end) + 1)  # `EXPORT(int) f()`
        blank(code, end - 1, end)
    elif after not in (b"*", b"[") and (
        ends_line
        or after in _STARTS_DECLARATION
        or (after == b"}" and before != b",")
        or _TYPE_THEN_NAME.match(code, end)
    ):
        uses.opens_namespace |= b"NAMESPACE" in code[start:name_end]
        file.unparsed.append((start, end))
        blank(code, start, end)
        if is_indented and before in (b")", b"else"):
            code[start] = ord(";")


def _is_decoration(code: bytearray, before: bytes, before_start: int, end: int, after: bytes) -> bool:
    """Tell whether a macro with no arguments is an attribute before or inside a type."""
    if before in _TAGS or before in (b"case", b"goto", b"return", b"new"):
        return False
    if after in (b"", b"}"):
        return before in (b"", b";", b"}") or _opens_body(code, before_start)
    if after == b"{":  # `TRY {`
        return before in (b";", b"{", b"}") and code[end : end + 1] != b"{"
    if after in (b"*", b"&"):
        return _is_type(before) or (before == b"(" and bool(_POINTER_TO_FUNCTION.match(code, end)))
    if not (after in (b"~", b"[") or _WORD.match(after)) or after in (b"and", b"or"):
        return False
    if after == b"[":
        return code[end : end + 8].lstrip().startswith(b"[[")
    if after in _STARTS_DECLARATION or after in _STATEMENTS or _is_type(before) or before in (b"*", b"&"):
        return True
    if _CONSTRUCTOR.match(code, end) and not _IS_MACRO.match(after):
        return True
    if after in _QUALIFIERS:
        end = code.index(after, end) + len(after)
    if before == b">" and _FUNCTION_NAME.match(code, end):
        return b"template" not in code[max(before_start - 80, 0) : before_start]
    is_alone = code[end : end + 2] == b"\n\n" or (code[end : end + 1] == b"\n" and bool(_IS_MACRO.match(after)))
    return (is_alone and before in (*_BOUNDARIES, b",")) or bool(_TYPE_THEN_NAME.match(code, end))


def _is_suffix(code: bytearray, before: bytes, before_start: int, after: bytes, has_arguments: bool) -> bool:
    """Tell whether a macro trails a declarator: `void f() LOCKS(mu);` or `int count GUARDED_BY(mu);`."""
    if not (
        after in (b";", b"{", b"=", b":", b",", b")", b"->") or after in _AFTER_PARAMETERS or _IS_MACRO.match(after)
    ):
        return False
    if before == b"const":
        before, before_start = _before(code, before_start)
        return before == b")"
    if before in _AFTER_PARAMETERS or before == b"]":
        return code[before_start - 1 : before_start + 1] != b"]]" and _before(code, before_start)[0] != b"["
    if before == b")":
        name, name_start = _before(code, _opening(code, before_start))
        if _ENDS_OPERATOR.search(code, max(name_start - 12, 0), name_start + len(name)):
            return True
        if name == b")":  # After the parameters of a pointer to a function, or after two casts.
            return False
        if not _WORD.match(name) or name in _STATEMENTS:
            return False
        return not has_arguments or not _IS_MACRO.match(name) or _is_type(_before(code, name_start)[0])
    if not _is_type(before) or before in _BASIC_TYPES or _IS_MACRO.match(before):
        return False
    lead, lead_start = _before(code, before_start)
    if lead == b"const":
        lead = _before(code, lead_start)[0]
    if lead == b">":
        return b"template" not in code[max(lead_start - 80, 0) : lead_start]
    return lead in (b"*", b"&") or _is_type(lead)


def _opens_body(code: bytearray, at: int) -> bool:
    """Tell whether the brace at `at` opens a class or a namespace, and not a list of values."""
    return code[at] == ord("{") and bool(_BODY_HEAD.search(code, max(at - 120, 0), at))


def _is_type(word: bytes) -> bool:
    return word not in _NO_TYPE and bool(_WORD.match(word))


def _before(code: bytearray, at: int) -> tuple[bytes, int]:
    """Return the token that ends before `at`, and its start."""
    for reach in (48, 16 * _LOOKED_BACK):
        found = _TOKEN_BEFORE.match(code[max(at - reach, 0) : at][::-1])
        if found and found.end() < reach:
            return bytes(found[1][::-1]), at - found.end()
    return b"", 0


def _after(code: bytearray, at: int) -> bytes:
    found = _TOKEN_AFTER.match(code, at)
    return bytes(found[1]) if found else b""


def _opening(code: bytearray, closing: int) -> int:
    """Return the offset of the parenthesis that `closing` closes."""
    at, floor = closing, max(closing - 2 * _LOOKED_BACK, 0)
    while (at := code.rfind(b"(", floor, at)) >= 0:
        if code.count(b"(", at, closing) > code.count(b")", at, closing):
            return at
    return closing
