import random
import re
from pathlib import Path

import pytest
from anchor_fixtures import tell
from anchorline.anchors.concern import features
from anchorline.anchors.concern.weights import SHIPPED
from anchorline.anchors.concern.wording import read_note
from anchorline.anchors.diffs import diff_of, excerpt_of
from anchorline.anchors.model import Place, Shape, Target, Version
from anchorline.core import limits

FILES = {
    "pay.py": """
LIMIT = 30

def charge(gateway, order, timeout=60 * 60):
    if order.total < 400:
        order.skip_review()
    if order.currency == "EUR":
        fee = european_fee(order)
        order.add(fee)
    receipt = Receipt(order.customer)
    receipt.stamp(clock.now())
    for attempt in range(3):
        gateway.send(order, wait_ms=30000)
    return receipt
""",
    "Pay.java": """
class Pay {
  void charge(Gateway gateway) {
    if (gateway.isOpen()) {
      gateway.reset();
      gateway.flush();
    } else {
      gateway.open();
    }
    for (int i = 0; i < 3; i++) { gateway.send(new byte[4096]); }
  }
}
""",
    "pay.go": "package pay\nfunc charge(g Gateway) {\n\tfor i := 0; i < 3; i++ {\n\t\tg.Send()\n\t}\n}\n",
    "pay.rs": "fn charge(g: Gateway) {\n    for _ in 0..3 {\n        g.send();\n    }\n}\n",
    "pay.ts": "function charge(g) {\n  for (let i = 0; i < 3; i++) {\n    g.send();\n  }\n}\n",
    "pay.c": "void charge(int g) {\n  for (int i = 0; i < 3; i++) {\n    send(g);\n  }\n}\n",
    "pay.rb": "def charge(g)\n  3.times do\n    g.send\n  end\nend\n",
    "pay.php": "<?php\nfunction charge($g) {\n  for ($i = 0; $i < 3; $i++) {\n    $g->send();\n  }\n}\n",
    "pay.kt": "fun charge(g: Gateway) {\n  for (i in 1..3) {\n    g.send()\n  }\n}\n",
    "Pay.cs": "class Pay {\n void charge(G g) {\n  for (int i = 0; i < 3; i++) {\n    g.Send();\n  }\n }\n}\n",
    "pay.swift": "func charge(g: Gateway) {\n  for i in 1...3 {\n    g.send()\n  }\n}\n",
    "pay.scala": "def charge(g: Gateway) = {\n  for (i <- 1 to 3) {\n    g.send()\n  }\n}\n",
    "pay.lua": "function charge(g)\n  for i = 1, 3 do\n    g:send()\n  end\nend\n",
    "pay.sh": "charge() {\n  for i in $(seq 3); do\n    send\n  done\n}\n",
    "go.mod": "module x\n\ngo 1.23.0\n\nrequire golang.org/x/mod v0.18.0\n",
    "notes.txt": "Deploys happen on Tuesday.\n\nBackups are kept for 30 days.\n"
    "Ask the operators for access, which takes\nabout a week.\n",
}
ATTEMPTS = "charge gives up after three attempts"


def verdict(path, old, new, note, name="charge"):
    assert old in FILES[path]
    name = f"Pay.{name}" if path.startswith("Pay") else name
    target = Target(Shape.FILE, path) if path.endswith((".mod", ".txt")) else f"{path}:{name}"
    return tell(target, {path: FILES[path]}, {path: FILES[path].replace(old, new)}, note=note).verdict


@pytest.mark.parametrize("path", [path for path in FILES if path.lower().startswith("pay")])
def test_a_stated_number_that_is_replaced_is_a_contradiction_in_every_language(path):
    old = "(3)" if path == "pay.py" else "3"
    found = verdict(path, old, old.replace("3", "8"), ATTEMPTS)
    assert [str(said) for said in found.contradictions] == ["the note says three; the code now says 8"]


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("pay.py", "logging.debug('charging, 3 attempts')"),
        ("pay.py", "if log.isEnabledFor(DEBUG): self._log.warning('%s', order.total)"),
        ("Pay.java", 'LOG.info("attempts {}", gateway.name());'),
        ("pay.go", 'log.Printf("charging")'),
        ("pay.rs", 'tracing::debug!("charging");'),
        ("pay.rs", 'warn!("charging");'),
        ("pay.ts", 'console.log("charging");'),
        ("pay.c", 'serverLog(LL_DEBUG, "charging");'),
        ("pay.rb", 'logger.info "charging"'),
        ("pay.php", '$this->logger->info("charging");'),
        ("pay.kt", 'Log.d(TAG, "charging")'),
        ("Pay.cs", '_logger.LogInformation("charging");'),
        ("pay.swift", 'logger.debug("charging")'),
        ("pay.scala", 'logger.debug("charging")'),
        ("pay.lua", 'log.debug("charging")'),
    ],
)
def test_a_log_line_concerns_only_a_note_that_speaks_of_logging(path, line):
    loop = re.search(r"[ \t]+(?:for |3\.times)", FILES[path])[0]
    logged = f"{loop[: -len(loop.lstrip())]}{line}\n{loop}"
    for note in (ATTEMPTS, "Worth knowing", ""):
        found = verdict(path, loop, logged, note)
        assert (found.state, found.concern, found.why) == ("changed", "unrelated", "only logging")
    assert verdict(path, loop, logged, "charge gives up after 3 attempts, silently").concern != "unrelated"


@pytest.mark.parametrize(
    ("path", "old", "new", "note", "why"),
    [
        (
            "pay.py",
            "order, timeout=60 * 60)",
            "order: 'Order', timeout: int = 60 * 60) -> Receipt",
            ATTEMPTS,
            "only annotations",
        ),
        (
            "pay.py",
            "receipt = ",
            "receipt: Receipt = ",
            "It returns a `Receipt`, stamped by the clock.",
            "only annotations",
        ),
        ("pay.ts", "(g)", "<T>(g: Gateway<T>): void", "Worth knowing", "only annotations"),
        ("Pay.java", "  void", "  @Override\n  void", ATTEMPTS, "only annotations"),
        ("pay.rs", "fn ", "#[allow(unused)]\nfn ", ATTEMPTS, "only annotations"),
        (
            "pay.py",
            "european_fee(order)",
            "european_fee(order) * 2",
            "Totals under 400 skip the review.",
            "another branch",
        ),
        ("pay.py", "clock.now()", "clock.utc()", "Totals under 400 skip the review.", "other statements"),
        ("pay.py", "clock.now()", "clock.utc()", ATTEMPTS, "other statements"),
        ("pay.py", "clock.now()", "clock.utc()", "Retries three times", "other statements"),
        (
            "go.mod",
            "\nrequire golang.org/x/mod v0.18.0\n",
            "",
            "We support Go 1.23 and up (go.mod).",
            "only other keys",
        ),
        ("notes.txt", "Tuesday", "Monday", "We keep backups for 30 days.", "other lines"),
    ],
)
def test_an_unrelated_change_has_its_reason(path, old, new, note, why):
    found = verdict(path, old, new, note)
    assert (found.concern, found.why) == ("unrelated", why)


@pytest.mark.parametrize(
    ("path", "old", "new", "note", "said"),
    [
        ("pay.py", "< 400", "< 300", "Totals under 400 skip the review.", "400; the code now says 300"),
        ("pay.py", "30000", "5000", "It waits 30 seconds for the gateway.", "30 seconds; the code now says 5000"),
        ("pay.py", "60 * 60", "2 * 60 * 60", "It times out after an hour.", "an hour; the code now says 7200"),
        ("Pay.java", "4096", "512", "Sends 4 KiB at a time.", "4 KiB; the code now says 512"),
        ("pay.py", '"EUR"', '"GBP"', "EUR orders pay a fee.", 'EUR; the code now says "GBP"'),
        (
            "pay.py",
            "european_fee",
            "flat_rate",
            "The fee is `european_fee`.",
            "european_fee; the code now says flat_rate",
        ),
        (
            "pay.py",
            "    return",
            "    sleep(1)\n    return",
            "It never calls sleep().",
            "no sleep; the code now has sleep",
        ),
        ("go.mod", "1.23.0", "1.24.0", "We support Go 1.23 and up (go.mod).", "1.23; the code now says 1.24.0"),
        ("notes.txt", "30", "7", "We keep backups for thirty days.", "thirty days; the code now says 7"),
    ],
)
def test_a_contradiction_is_shown(path, old, new, note, said):
    found = verdict(path, old, new, note)
    assert (found.concern, list(map(str, found.contradictions))) == ("contradicted", [f"the note says {said}"])


@pytest.mark.parametrize(
    ("path", "old", "new", "note"),
    [
        ("pay.py", "clock.now()", "clock.utc()", "Worth knowing"),
        ("pay.py", "clock.now()", "clock.utc()", ""),
        (
            "pay.py",
            "clock.now()",
            "clock.utc()",
            "Die Zeit auf dem Beleg ist immer lokal, anders als bei `skip_review`.",
        ),
        ("pay.py", "clock.now()", "clock.utc()", "収据の時刻は現地時間です"),
        ("pay.py", "< 400", "<= 400", "Totals under 400 skip the review."),
        (
            "pay.py",
            "    receipt = ",
            "    if order.free:\n        return None\n    receipt = ",
            "It always returns a receipt.",
        ),
        (
            "pay.py",
            "    receipt = ",
            "    if order.free:\n        return None\n    receipt = ",
            "Every order is sent to the gateway.",
        ),
        ("pay.py", "wait_ms=30000)", "wait_ms=30000)\n        break", ATTEMPTS),
        ("pay.py", "        order.add", "    order.add", "The fee is added only for EUR."),
        ("pay.py", "    return", "    log.debug(queue.pop())\n    return", "Worth knowing"),
        ("pay.py", "    return", "    catalog.info(order)\n    return", "Worth knowing"),
        ("pay.py", "def ", "@cache\ndef ", "Worth knowing"),
        ("pay.py", "order, t", "order: Order, t", "charge has no type hints."),
        ("pay.go", "\tfor", '\tlog.Fatal("no")\n\tfor', "Worth knowing"),
        ("Pay.java", "  void", "  @Transactional\n  void", "Worth knowing"),
        ("Pay.java", "gateway.flush();\n    } else {", "} else {\ngateway.flush();", "An open gateway is flushed."),
        ("notes.txt", "Tuesday", "Monday", "Something to ask about"),
        ("notes.txt", "a week", "a year", "The operators give access soon."),
        ("pay.py", "european_fee(order)", "european_fee(order, 1)", "Worth knowing about `charge`"),
        ("notes.txt", "Tuesday", "Monday", "Deploys are early in the week."),
    ],
)
def test_a_change_that_may_matter_is_raised(path, old, new, note):
    assert verdict(path, old, new, note).concern == "affected"


def edited(path, name, source, old, new, note):
    return tell(f"{path}:{name}", {path: source}, {path: source.replace(old, new)}, note=note).verdict


@pytest.mark.parametrize(
    ("path", "source", "old", "new", "note"),
    [
        ("a.py", "def f(rows):\n k = 4\n n = k + 1\n audit()\n return rows[:n]", "4", "9", "It returns few rows."),
        ("a.py", "def f(x):\n if x.a > 2:\n  audit()\n  purge_cache()", ">", "<", "The cache is purged late."),
        ("a.py", "def f(x):\n log.error('disk is full')", "error", "debug", "It is urgent that the disk is full."),
        ("a.py", "def f(x):\n log.info(x)\n return (x + 1) * 2", "(x)\n return (x + 1)", "(1)\n return x + 1", ""),
        ("a.py", "def f(key: str):\n return get(key)", "str", "str | None", "The key cannot be None."),
        ("a.ts", "interface f {\n id: string\n age: number\n}", "string", "Id | void", "The id is always there."),
        ("a.py", "def f(m):\n m.stamp()\n return queue.put(m)", "put", "put_first", "Returns the queue's receipt."),
        ("a.py", "def f(m):\n m.go()\n return q.put(m, 3)", "m.go()", "if m.go(): return", "Puts it with 3 retries."),
        ("a.py", "f = True", "True", "False", "`f` is on, and must be."),
        ("a.ts", "type f = Map<string, Row>", "Row", "Row | void", "Worth knowing"),
        ("a.c", "int f(int x) {\n if (x) return -1;\n return 0;\n}", "-1", "-2", "Returns -1 on failure."),
    ],
)
def test_a_change_that_only_looks_harmless_is_raised(path, source, old, new, note):
    assert edited(path, "f", source, old, new, note).concern in ("affected", "contradicted")


@pytest.mark.parametrize(
    ("path", "source", "old", "new", "note"),
    [
        ("a.py", "def f(names, flip=False):\n return order(names, flip)", "False", "True", "Orders from A to Z."),
        (
            "a.py",
            "def f(xs):\n names = [x for x in xs if x.on]\n return names",
            " if x.on",
            "",
            "Names omit idle ones.",
        ),
        ("a.py", "def f(u):\n if u.banned:\n  return False\n return ok(u)", "False", "True", "Banned users are out."),
        ("a.rb", "def f(o)\n return unless o.paid?\n receipt(o)\nend", "unless", "if", "Debtors get no receipt."),
        ("a.go", "package a\nfunc f() {\n data = 1\n go sync()\n}", "go s", "s", "Data is mirrored in the background."),
        ("a.js", "function f(db) {\n db.delete(1)\n tx.commit()\n}", "tx.commit()", "", "The delete is persisted."),
        (
            "a.js",
            "function f(l) {\n l.sort((a, b) => a - b)\n return l[0]\n}",
            "a - b",
            "b - a",
            "Returns the smallest.",
        ),
        ("a.kt", "fun f(kept: L): L {\n return kept.take(10)\n}", "take", "takeLast", "Keeps the first ten."),
        (
            "a.rs",
            "fn f(n: u8) -> u8 {\n let total = n.saturating_add(1);\n total\n}",
            "saturating",
            "wrapping",
            "The total never overflows.",
        ),
        ("a.py", "def f(u):\n print(u.name)\n save(u)", " save", " print(u.age)\n save", "Shows only the name."),
        ("a.py", "def f(url):\n return get(url, timeout=9)", ", timeout=9", "", "A url cannot hang it."),
        ("a.py", "def f():\n attempt()\n raise GaveUp()", "raise GaveUp()", "return 0", "A bad attempt is loud."),
        ("a.rb", "def f(o)\n receipt(o).deliver_later\nend", "later", "now", "The receipt is queued."),
        ("a.py", "def f(m):\n m.stamp()\n put(m, 3)", "m.stamp", "if m.a:\n  m.stamp", "It stamps, and has 3 tries."),
        ("a.py", "def f(m):\n if m.a:\n  m.stamp()\n put(m)", "if m.a:\n  ", "", "Some are put with no stamp."),
        ("a.py", "def f(key):\n return get(key)", "(key):", "(key, n=1):", "It takes only a key."),
    ],
)
def test_a_small_edit_is_raised_for_a_note_in_other_words(path, source, old, new, note):
    assert edited(path, "f", source, old, new, note).concern in ("affected", "contradicted")


@pytest.mark.parametrize(
    ("path", "line", "why"),
    [
        ("pay.py", "logging.getLogger(__name__).info('%d', len(order))", "only logging"),
        ("pay.ts", "this.logger?.info({ id: g.id() }, 'charging');", "only logging"),
        ("pay.go", 'log.WithField("g", g).Info("charging")', "only logging"),
        ("pay.py", "print('attempts', order, file=sys.stderr)", "only printing"),
        ("pay.go", 'fmt.Println("attempts")', "only printing"),
        ("Pay.java", 'System.out.println("attempts");', "only printing"),
        ("pay.c", 'fprintf(stderr, "attempts");', "only printing"),
        ("pay.rs", "dbg!(&g);", "only printing"),
        ("pay.py", "metrics.increment('attempts')", "only metrics"),
        ("pay.py", "log.info(db.purge())", None),
        ("pay.py", "log.info('%s', refund(order))", None),
        ("pay.go", 'log.Println("closed", g.Close())', None),
        ("pay.ts", "log.info({ n: g.pop() });", None),
        ("pay.ts", "log.info('a') || g.send();", None),
        ("pay.c", 'fprintf(ledger, "paid");', None),
    ],
)
def test_a_line_is_set_aside_by_rule_only_if_it_does_nothing_but_report(path, line, why):
    loop = re.search(r"([ \t]+)for ", FILES[path])
    found = verdict(path, loop[0], f"{loop[1]}{line}\n{loop[0]}", "Worth knowing")
    assert (found.why if found.concern == "unrelated" else None) == why


@pytest.mark.parametrize(
    ("path", "source", "old", "new", "is_option"),
    [
        ("a.py", "def f(a, n=3):\n go(a, n)", "3", "3, *, memo=None", True),
        ("a.py", "def f():\n go()", "f(", "f(memo: str = ''", True),
        ("a.ts", "function f(a: A) { go(a) }", "A)", "A, signal?: Signal)", True),
        ("a.py", "def f(a):\n go(a)", "f(a", "f(a, b", False),
        ("a.py", "def f(a):\n go(a)", "f(a", "f(a=1", False),
        ("a.py", "def f(a, n=3):\n go(a, n)", "a, n=", "a, m=1, n=", False),
        ("a.py", "def f(a=g(1)):\n go(a)", "1", "1, k=2", False),
        ("a.py", "@retry(3)\ndef f(a):\n go(a)", "3", "3, on=Timeout", False),
        ("a.py", "f = Pool(3)", "3", "3, block=True", False),
    ],
)
def test_a_new_last_parameter_with_a_default_is_set_aside(path, source, old, new, is_option):
    found = edited(path, "f", source, old, new, "Worth knowing")
    assert (found.why == "only a new optional parameter") is is_option


@pytest.mark.parametrize(
    ("note", "concern"),
    [("It has a delay of 3.", "contradicted"), ("It has 3 retries.", "affected"), ("The delay is for #3.", "affected")],
)
def test_a_number_is_contradicted_only_where_the_note_means_it(note, concern):
    assert edited("a.py", "f", "def f():\n go(retries=3, delay=3)", "y=3", "y=9", note).concern == concern


def test_each_sentence_of_a_long_note_counts():
    note = "Totals under 400 skip the review. Orders in EUR pay a fee on top. The receipt is stamped with local time."
    assert verdict("pay.py", "receipt.stamp(clock.now())", "receipt.seal()", note).concern != "unrelated"
    assert verdict("pay.py", "wait_ms=30000", "wait_ms=30000, tag=tag", note).concern == "unrelated"


def test_a_constant_is_concerned_by_its_value_and_not_by_its_annotation():
    assert verdict("pay.py", "LIMIT =", "LIMIT: int =", "LIMIT is 30", "LIMIT").why == "only annotations"
    assert verdict("pay.py", "= 30\n", "= 31\n", "LIMIT is 30", "LIMIT").concern == "contradicted"
    assert verdict("pay.py", "= 30\n", "= 31\n", "The limit suits the gateway", "LIMIT").concern == "affected"


@pytest.mark.parametrize("lines", [limits.ASSESSED_TOKENS // 8, int(limits.ASSESSED_WORK**0.5)])
def test_a_change_too_large_to_compare_is_raised(lines):
    old, new = ({"a.txt": "keep this\n" + "".join(f"{word} {n}\n" for n in range(lines))} for word in ("a", "b"))
    found = tell(Target(Shape.FILE, "a.txt"), old, new, note="We keep this.").verdict
    assert (found.concern, found.why) == ("affected", "too much to compare")


def test_the_excerpt_leads_with_the_lines_that_the_note_is_about():
    noise = "".join(f"    audit.record({number})\n" for number in range(20))
    edited = FILES["pay.py"].replace("    if order.total", noise + "    if order.total").replace("(3)", "(8)")
    excerpt = tell("pay.py:charge", {"pay.py": FILES["pay.py"]}, {"pay.py": edited}, note=ATTEMPTS).verdict.excerpt
    assert excerpt.split("\n") == [
        "@@ -10,2 +30,2 @@",
        "     receipt.stamp(clock.now())",
        "-    for attempt in range(3):",
        "+    for attempt in range(8):",
        "… 20 more changed lines",
        "",
    ]


def version(lines):
    return Version(Place(Shape.FILE, "a", "a", 1, 1, len(lines)), "".join(f"{line}\n" for line in lines))


def test_a_long_line_is_cut_around_its_change():
    old, new = (version(["x" * 500 + word + "y" * 500]) for word in ("old", "new"))
    _, removed, added = excerpt_of(diff_of(old, new)).splitlines()
    assert "old" in removed and "new" in added and len(added) < 200


@pytest.mark.parametrize("seed", range(30))
def test_an_excerpt_is_short_has_true_line_numbers_and_counts_the_rest(seed):
    chance = random.Random(seed)
    old, new = ([f"-- {number}" for number in range(40) if chance.random() < 0.8] for _ in range(2))
    diff = diff_of(version(old), version(new))
    lines = excerpt_of(diff, *(chance.sample(range(1, 40), seed % 7) for _ in range(2))).splitlines()
    left = int(lines.pop().split()[1]) if lines[-1].startswith("…") else 0
    assert len(lines) <= 8
    assert left + sum(line[0] in "-+" for line in lines) == sum(line[0] in "-+" for line in diff.splitlines()[2:])
    for header, body in re.findall(r"(@@.*)\n([^@]*)", "\n".join(lines)):
        old_start, old_size, new_start, new_size = map(int, re.findall(r"\d+", header))
        assert [line[1:] for line in body.splitlines() if line[0] != "+"] == old[old_start - 1 :][:old_size]
        assert [line[1:] for line in body.splitlines() if line[0] != "-"] == new[new_start - 1 :][:new_size]


@pytest.mark.parametrize(
    ("text", "written", "value"),
    [
        ("gives up after three attempts", "three", 3),
        ("retries twice", "twice", 2),
        ("waits 30 seconds", "30", 30_000),
        ("waits 500ms", "500", 0.5),
        ("waits half a second", "half a second", 500),
        ("expires after an hour", "an hour", 3600),
        ("reads 4 KiB", "4", 4096),
        ("at most 10,240 bytes", "10,240", 10240),
        ("twenty-five rows", "twenty-five", 25),
        ("two thousand rows", "two thousand", 2000),
        ("up to 10k rows", "10", 10_000),
        ("samples 5% of calls", "5", 0.05),
        ("the mask is 0xFF", "0xFF", 255),
    ],
)
def test_a_number_is_read_in_words_and_in_other_units(text, written, value):
    (quantity,) = read_note(text).quantities
    assert quantity.written == written
    assert value in quantity.values


def test_names_and_denials_are_told_from_other_words():
    wording = read_note("`flush` calls db.commit() on maxRows, and never takes the lock; retries follow.")
    assert wording.names == {"flush", "db", "commit", "maxRows"}
    assert [word.written for word in wording.words if word.is_denied] == ["takes", "lock"]
    assert {"max", "row", "retri"} <= wording.stems


@pytest.mark.parametrize("path", FILES)
def test_a_mangled_file_is_never_set_aside_for_a_note_that_cannot_be_placed(path):
    chance = random.Random(path)
    text = FILES[path].lstrip("\n")
    for target in [Target(Shape.FILE, path), Target(Shape.LINES, path, 2, 4)] * 10:
        tokens = re.findall(r"\w+|\s+|.", text)
        tokens[chance.randrange(len(tokens))] = chance.choice([*tokens, ""])
        found = tell(target, {path: text}, {path: "".join(tokens)}, note="Worth knowing").verdict
        assert found.concern in (None, "affected") or found.why == "only annotations"
        assert len(found.excerpt.splitlines()) <= 9


def test_every_feature_has_a_shipped_weight():
    source = Path(features.__file__).read_text()
    assert set(re.findall(r'"((?:note|cues|change|edit|claim)_\w+)"', source)) == SHIPPED.features.keys()
