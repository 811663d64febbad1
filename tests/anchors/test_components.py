"""Notes on Vue, Svelte and Astro components: on their functions, on their lines and on the whole."""

import pytest
from anchor_fixtures import document, tell
from anchorline.anchors.commits import CommitChanges
from anchorline.anchors.following import advance
from anchorline.anchors.matching import FilePair
from anchorline.anchors.model import Commit, Place, Shape, Target, Trail, Version
from anchorline.anchors.verdicts import judge
from anchorline.anchors.versions import capture

LABEL = """function label(cents: number) {
  const euros = Math.round(cents / 100)
  return formatFare(euros, "EUR")
}
"""
OTHER = "const seats = countSeats(route)\n"
COMPONENTS = {
    "Ticket.vue": f'<script setup lang="ts">\n{OTHER}{LABEL}</script>\n<template>\n'
    '<p class="fare due">Pay {{ label(250) }} now</p>\n</template>\n',
    "Ticket.svelte": f'<script lang="ts">\n{OTHER}{LABEL}</script>\n\n<p class="fare due">Pay {{label(250)}} now</p>\n',
    "Ticket.astro": f'---\n{OTHER}{LABEL}---\n\n<p class="fare due">Pay {{label(250)}} now</p>\n',
}
each_component = pytest.mark.parametrize(("path", "text"), COMPONENTS.items(), ids=list(COMPONENTS))


def lines(path, first, last=0):
    return Target(Shape.LINES, path, first, last)


@each_component
def test_an_edit_flags_only_the_notes_that_hold_it(path, text):
    anchors = [f"{path}:label", lines(path, 4), lines(path, 9), f"{path}:Ticket", Target(Shape.FILE, path)]

    def flagged(old, new):
        return [
            tell(anchor, {path: text}, {path: text.replace(old, new)}).verdict.state == "changed" for anchor in anchors
        ]

    assert flagged("100", "10") == [True, True, False, True, True]
    assert flagged("250", "300") == [False, False, True, True, True]
    assert flagged("Pay", "Owe") == [False, False, True, True, True]
    assert flagged("countSeats", "countRows") == [False, False, False, True, True]
    assert flagged('"EUR")', "'EUR',);") == flagged('"fare due">', "'fare  due'\n>\n  ") == [False] * 5


@each_component
def test_notes_follow_renames_and_moves(path, text):
    renamed = path.replace("Ticket", "fares/receipt")
    assert str(tell(f"{path}:Ticket", {path: text}, {renamed: text})) == f"moved {renamed}:Receipt"
    assert str(tell(f"{path}:label", {path: text}, {renamed: text})) == f"moved {renamed}:label"
    assert str(tell(f"{path}:label", {path: text}, {path: text.replace("label", "price")})) == f"moved {path}:price"
    extracted = {path: text.replace(LABEL, ""), "fares.ts": LABEL}
    assert str(tell(f"{path}:label", {path: text}, extracted)) == "moved fares.ts:label"


@each_component
def test_a_function_is_stored_without_the_rest_of_its_component(path, text):
    version = capture(document(path, text), Target(Shape.SYMBOL, path, qualified="label"))
    assert version.source == LABEL.strip()
    assert not any(word in version.before + version.after for word in ("countSeats", "Pay"))


@each_component
@pytest.mark.parametrize("line", [4, 9])
def test_lines_that_were_stored_as_plain_text_are_still_compared_as_that(path, text, line):
    stored = Version(Place(Shape.LINES, path, path, line, line, line), text.split("\n")[line - 1] + "\n", after="\n")

    def outcome(edited):
        changes = CommitChanges([FilePair(document(path, text), document(path, edited))])
        followed = advance(Trail(stored), Commit("1"), changes)
        return judge(stored, followed.trail).state, len(followed.steps)

    assert outcome(text.replace("countSeats", "countRows")) == ("fresh", 0)
    assert outcome(text.replace("100", "10").replace("250", "300")) == ("changed", 1)


SAME = r"""
vue    | <a v-on:click="go( 'a' );" v-bind:b='{c:1}'/>  | <a @click='go("a")' :b="{ c: 1, }"></a>
vue    | <a v-for="(b) in c">{{b}}</a><br>              | <a v-for="b in c"> {{ (b) }} <!-- Why. --> </a><br />
vue    | <a style="color:#FFF;top:.50em;"/>             | <a style="color: #fff; top: 0.5em"/>
svelte | <a b={b} c="{d}" bind:e={e}/>                  | <a {b} c={d} bind:e/>
svelte | {#each a as {b},i (b)}{@const c=b}{/each}      | {#each a as { b }, i (b)} {@const c = b} {/each}
svelte | <style>a>b{content:'c'}</style>                | <style> a > b { content: "c"; } /* Why. */ </style>
astro  | {a.map(b=><c d={b}/>)}                         | { a.map((b) => ( <c d={b} /> )) }
"""
DIFFERENT = r"""
vue    | <a title="b c"/>                   | <a title="b  c"/>
vue    | <a b="c"/>                         | <a :b="c"/>
vue    | <a @click="b"/>                    | <a @click.stop="b"/>
vue    | <a><b/></a><c/>                    | <a><b/><c/></a>
vue    | <pre>a b</pre>                     | <pre>a  b</pre>
vue    | {{ (a + b) * c }}                  | {{ a + b * c }}
svelte | {#if a}b{/if}c                     | {#if a}b c{/if}
svelte | {#each a as b (b)}{/each}          | {#each a as b}{/each}
svelte | <style>a .b {top: 0}</style>       | <style>a.b {top: 0}</style>
svelte | <style>a :hover {top: 0}</style>   | <style>a:hover {top: 0}</style>
astro  | {a && <b>c</b>}                    | {a && <b>d</b>}
astro  | {a ? <b/> : <c/>}                  | {a ? <c/> : <b/>}
"""


@pytest.mark.parametrize(
    ("row", "state"),
    [(row, state) for table, state in ((SAME, "fresh"), (DIFFERENT, "changed")) for row in table.strip().split("\n")],
)
def test_what_is_formatting_in_markup(row, state):
    suffix, *versions = map(str.strip, row.split(" | "))
    frame = "<template>{}</template>" if suffix == "vue" else "{}"
    commits = [{f"A.{suffix}": frame.format(markup)} for markup in versions]
    assert tell(f"A.{suffix}:A", *commits).verdict.state == state
