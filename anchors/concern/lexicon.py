"""Words that prose and code use for the same things."""

from __future__ import annotations

from .terms import stems_of

# Each row gives words of notes, and then words and signs of code that they may stand for.
_ROWS = """
raise throw rethrow fail failure error exception panic reject crash abort refuse: raise throw panic err error
    exception abort bail fail unwrap expect
catch caught swallow propagate handle handling recover suppress escape: catch except try rescue recover ?
check guard validate validation verify test unchecked unconditional unconditionally condition assume: if assert
    check validate valid verify require ensure && and
null nil none missing absent undefined unset optional nullable dereference: null nil none nullptr undefined optional
    some ?. ??
empty blank emptiness: empty len length size blank
lock mutex thread safe race concurrent synchronize atomic unlock: lock mutex synchronized atomic unlock sync guard
retry attempt again: retry tries attempt
loop iterate iteration scan walk traverse repeat: for while loop range iter next foreach
skip ignore omit exclude filter drop: continue skip ignore filter
stop early immediately exit: break return exit
give result yield come: return yield
free release leak close cleanup dispose destroy consume: free release close delete drop dispose destroy defer
    finally decref unref
allocate allocation heap create build construct fresh instantiate: new malloc calloc alloc make create
copy clone duplicate snapshot share alias mutate: copy clone dup memcpy cpy deepcopy assign
case lowercase uppercase insensitive sensitive lower upper: lower upper lowercase uppercase fold case casecmp
trim strip whitespace space: trim strip lstrip rstrip space
normalize normalise sanitize sanitise escape encode quote: normalize escape encode quote replace clean sanitize
log print warn warning silent silently report message stderr stdout: log logger print printf println fprintf
    eprintln warn debug console echo
length size long count many: len length size count sizeof strlen num
limit bound cap maximum minimum exceed most least above below larger smaller longer shorter greater less overflow
    clamp negative positive threshold range: < > <= >= max min limit
equal compare comparison identical match identity: == != === !== equals eq cmp compare is
add append push insert collect accumulate join concatenate: add append push insert extend += concat join put
remove delete clear reset discard erase pop: remove delete del clear reset erase pop
store set save assign record keep cache memoize remember write: set put store save cache insert
sort order sorted reverse: sort sorted reverse order
wait block sleep timeout delay asynchronous synchronous async promise: wait await sleep timeout async promise
type instance subclass cast class: isinstance instanceof typeof type cast
string text: str string
dictionary dict mapping map: dict map mapping hash
list array slice vector: list array vec slice
integer number numeric: int integer num number
true success succeed enable: true ok
false disable: false
prefix start begin leading: prefix startswith starts start begin
suffix end trailing extension: suffix endswith ends end ext
increment decrement counter bump advance: ++ -- += -=
default fallback fall: default else or || ?? fallback
negate invert opposite: ! not
whitespace digit regex: regex
atomic atomically: replace rename move commit transaction
zero: #0
subtract minus negative: - -=
multiply product: * *=
divide division round: / // round floor ceil
forget forgotten: forget
infinite infinity: finite inf
written wrote: write
built: build
sent: send
kept: keep
thrown: throw
found: find
held: hold
freed: free
children: child
platform windows unix linux macos compile: ifdef ifndef defined cfg win platform os
mask bit flag: & | &= |= mask flag
read load fetch lookup look: get read load find lookup
convert conversion coerce parse: to as into from parse cast
context: ctx
message: msg
configuration setting option: cfg conf config opt opts setting
directory folder: dir
argument parameter: arg args argv param kwargs
response: resp res
request: req
pointer: ptr
source: src
destination: dst dest
index position offset: idx pos index offset
command: cmd
format: fmt sprintf format
temporary: tmp temp
descriptor: fd
callback: cb fn func
header: hdr
regex regular pattern: re regex regexp pattern
private public visibility exported protected: private public protected pub export static
"""


def _read() -> dict[str, frozenset[str]]:
    found: dict[str, frozenset[str]] = {}
    for row in _ROWS.strip().replace("\n    ", " ").split("\n"):
        prose, _, code = row.partition(": ")
        terms = frozenset(term for word in code.split() for term in stems_of(word) or (word,))
        for stem in stems_of(prose):
            found[stem] = found.get(stem, frozenset()) | terms
    return found


RELATED = _read()
"""For the stem of a note's word, the terms of code that it may stand for."""
