"""Notes on keys, sections and folders, from adding them to their review."""

import random
import zlib

import pytest
from anchorline.core import limits
from anchorline.core.errors import LimitExceeded, NotFound
from anchorline.service.staleness.credentials import without_secrets

CONFIG = "db:\n  pool: 16\n  host: a\n"
README = "# Shop\n\n## Getting started\n\nRun it twice.\n\n## Usage\n\nWait.\n"
FILES = {
    "cfg.yaml": CONFIG,
    ".env": "PORT=80\nTOKEN=hunter2\n",
    "go.mod": "module x\n\ngo 1.23.0\n\nrequire golang.org/x/mod v0.18.0\n",
    "web/package.json": '{"scripts": {"test:unit": "jest"}}\n',
    "README.md": README,
    "migrations/001_users.sql": "create table users (id int);\n",
    "migrations/002_orders.sql": "create table orders (id int);\n",
    "src/billing.py": "RATE = 250\n\n\ndef charge(order):\n    return order.total\n",
    "src/db/find.sql": "select 1;\n",
}


@pytest.fixture
def shop(make_repo):
    return make_repo(files=FILES)


def anchored(note):
    return [anchor["on"] for anchor in note["anchors"]]


def test_each_spelling_gives_its_anchor(notes):
    for spelling, place in {
        "cfg.yaml:db.pool": "cfg.yaml:db.pool",
        "cfg.yaml:2": "cfg.yaml:db.pool",
        "cfg.yaml:2-3": "cfg.yaml:2-3",
        "web/package.json:scripts.test:unit": "web/package.json:scripts.test:unit",
        "go.mod:golang.org/x/mod": "go.mod:golang.org/x/mod",
        "README.md#getting-started": "README.md#getting-started",
        "README.md:Getting started": "README.md#getting-started",
        "README.md:5": "README.md:5-5",
        "migrations": "migrations/",
        "./src/db/": "src/db/",
        "src/**/*.sql": "src/**/*.sql",
        "*.sql": "*.sql",
    }.items():
        note = notes.add(spelling, place)
        assert (notes.anchor(note)["on"], notes.state(note)) == (place, "fresh")
    for spelling, near in {"cfg.yaml:db.poll": "cfg.yaml:db.pool", "migration/": "migrations/"}.items():
        with pytest.raises(NotFound) as unknown:
            notes.add(spelling)
        assert unknown.value.candidates[0] == near


def test_a_note_is_anchored_to_what_its_text_names(notes):
    for text, places in {
        "The db pool is 16 (`db.pool` in cfg.yaml)": ["cfg.yaml:db.pool"],
        "`charge` needs `pool: 16` in cfg.yaml": ["src/billing.py:charge", "cfg.yaml:db.pool"],
        "PORT in .env is for the proxy": [".env:PORT"],
        "We need `golang.org/x/mod` (go.mod)": ["go.mod:golang.org/x/mod"],
        "We support Go 1.23 and up (go.mod).": ["go.mod"],
        "CI runs package.json:scripts.test:unit.": ["web/package.json:scripts.test:unit"],
        "`db.pool` is small, as PostgreSQL and Node.js like it": ["cfg.yaml:db.pool"],
        "We keep PostgreSQL and iOS on GitHub": [],
        "`db.host` in cfg.yaml is near, and the pool is 16": ["cfg.yaml:db.host", "cfg.yaml:db.pool"],
        "cfg.yaml has `db.pool` and no `db.timeout`": ["cfg.yaml"],
        "It prints `usage` and exits, see README.md": ["README.md"],
        "Read [this](README.md#usage) and [that](src/db/)": ["README.md#usage", "src/db/"],
        "See README.md#usage.": ["README.md#usage"],
        "The Getting started section of README.md is tested": ["README.md#getting-started"],
        "migrations/ is append-only": ["migrations/"],
        "`charge` in src/ must not retry": ["src/billing.py:charge"],
        "Only `charge` in src/ moves money": ["src/billing.py:charge", "src/"],
        "Ask before touching `migrations`": ["migrations/"],
        "Queries and/or views are in the db folder": ["src/db/"],
        "Lint src/**/*.sql, and **never** skip it": ["src/**/*.sql"],
    }.items():
        note = notes("note_add", text=text)
        unknown = {name["name"] for name in note["unknown"]} - {"db.timeout", "usage"}
        assert (anchored(note), unknown) == (places, set()), text


def test_an_unknown_name_is_reported_with_near_names(notes):
    note = notes(
        "note_add", text="`chrage` on GitHub reads `db.poll` in cfg.yaml, and migration/ or src/dbb. `src.billing`"
    )
    assert anchored(note) == ["cfg.yaml"]
    assert {name["name"]: name["near"][0] for name in note["unknown"]} == {
        "chrage": "src/billing.py:charge",
        "db.poll": "cfg.yaml:db.pool",
        "migration/": "migrations/",
        "src/dbb": "src/db/",
    }


def test_a_key_without_its_file_is_anchored_if_one_file_has_it(notes, shop, monkeypatch):
    shop.commit({"web/cfg.yaml": CONFIG})
    note = notes("note_add", text="`db.pool` is small")
    assert (anchored(note), note["unclear"]) == ([], ["db.pool"])
    monkeypatch.setattr(limits, "CONFIGURATION_FILES", 3)
    assert anchored(notes("note_add", text="`db.host` is near")) == ["cfg.yaml:db.host"]


def test_the_secrets_in_an_env_file_are_watched_and_never_kept(notes, shop, service):
    pem = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\n-----END PRIVATE KEY-----"
    env = f'URL=mysql://app:Zq7rT4mWx9@db/a\n# OLD_KEY=c0ffee\nPEM="{pem}"\nPORT=80\nTOKEN=hunter2\n'
    shop.commit({".env": env})
    added = [notes.add(on) for on in (".env", ".env:TOKEN", ".env:URL", ".env:6")]
    shop.commit({".env": env.replace("hunter2", "hunter3")})
    anchors = [notes.anchor(note) for note in added]
    assert [anchor["state"] for anchor in anchors] == ["changed", "changed", "fresh", "fresh"]
    assert anchors[-1]["on"] == ".env:PORT"
    stored = service.home.database.rows("SELECT content FROM code_texts")
    kept = repr([anchors, [zlib.decompress(content) for (content,) in stored]])
    assert "PORT=80" in kept
    assert not [secret for secret in ("hunter", "Zq7rT4mWx9", "c0ffee", "MIIEvQ") if secret in kept]


@pytest.mark.parametrize(
    ("path", "line"),
    [
        (".env", 'SIGNING_SALT="pink blue moon"'),
        (".env", "SMTP_PASS=it's#moon"),
        (".env", "SECRET_KEY_BASE=moon"),
        (".env-local", "API_KEY_2=moon"),
        (".envrc", "export TOKEN='blue moon'"),
        (".npmrc", "//registry.example/:_authToken=moon"),
    ],
)
def test_all_of_a_secret_is_masked_and_nothing_beside_it(path, line):
    plain = 'TOKEN=""\nAUTH_BYPASS=false\n'
    kept = without_secrets(path, f"{line}\n{plain}".encode()).decode()
    assert "moon" not in kept and kept.endswith(plain)


def test_to_mention_an_uncommitted_env_file_does_not_anchor_it(notes, shop):
    shop.write({".env.local": "DB_HOST=internal\n", ".env": "PORT=81\n"})
    for text in ("Copy .env.local first", "`DB_HOST` is near", "See .env.local:DB_HOST", "PORT in .env is mine"):
        assert anchored(notes("note_add", text=text)) == []
    assert notes.state(notes.add(".env.local:DB_HOST")) == "fresh"


def test_a_key_is_followed_checked_confirmed_and_moved(notes, shop):
    note = notes.add("cfg.yaml:db.pool", text="The pool is 16")
    shop.commit({"cfg.yaml": None, "conf/app.yml": CONFIG + "x: 1\n"})
    assert notes.at(note) == ("moved", "conf/app.yml:pool")
    shop.write({"conf/app.yml": CONFIG.replace("16", "32")})
    (finding,) = notes("check")["stale"]
    assert (finding["line"], finding["anchor"]["contradictions"]) == (2, ["the note says 16; the code now says 32"])
    assert "+  pool: 32" in finding["anchor"]["diff"]
    shop.commit({})
    notes("note_edit", id=note, text="The pool is small")
    shop.commit({"conf/app.yml": CONFIG.replace("16", "8")})
    notes("note_confirm", ids=[note])
    assert notes.state(note) == "fresh"
    assert anchored(notes("note_move", id=note, to="README.md#usage")) == ["README.md#usage"]


def test_notes_are_listed_on_a_part_and_on_the_files_of_a_folder(notes):
    spellings = ("cfg.yaml:db.pool", "cfg.yaml:db.host", "src/", "src/**/*.sql", "charge")
    pool, host, src, sql, charge = map(notes.add, spellings)
    for on, expected in {
        "cfg.yaml:pool": {pool},
        "cfg.yaml:db": {pool, host},
        "cfg.yaml": {pool, host},
        "src/billing.py": {src, charge},
        "src/db/find.sql": {src, sql},
        "charge": {charge},
        "src": {src, sql, charge},
        "migrations/": set(),
    }.items():
        assert {note["id"] for note in notes("note_list", on=on)["notes"]} == expected, on


ADDED = {"migrations/003_carts.sql": "create table carts (id int);\n"}
EDITED = {"migrations/001_users.sql": "create table users (id int, email text);\n"}
REMOVED = {"migrations/002_orders.sql": None}


@pytest.mark.parametrize(
    ("change", "concerns"),
    [
        (
            ADDED,
            {
                "migrations/ is run at start-up": "unrelated",
                "migrations/ is append-only": "unrelated",
                "Never edit what is in migrations/": "unrelated",
                "There are two migrations": "contradicted",
                "Every migration can be undone": "affected",
                "Names start with a number": "affected",
                "They should be stateless": "affected",
                "The latest makes a table": "affected",
                "Nothing here mentions `carts`": "affected",
                "Nothing here mentions `sessions`": "unrelated",
            },
        ),
        (
            EDITED,
            {
                "migrations/ is append-only": "contradicted",
                "Never edit what is in migrations/": "affected",
                "There are two migrations": "unrelated",
                "001_users.sql is slow": "affected",
                "002_orders.sql is slow": "unrelated",
                "All schema changes live in migrations/.": "unrelated",
                "The `email` column comes from the importer": "affected",
            },
        ),
        ({"migrations/001_users.sql": "use shop;\n"}, {"These run in shop": "affected", "They are slow": "unrelated"}),
        (
            {"migrations/001_users.sql": "create table users (id bigint);\n"},
            {
                "Schema changes go here, not in the app": "unrelated",
                "Don't forget to run them. Changes must be reviewed by Ada": "unrelated",
                "They must be quick": "affected",
                "No file imports from the app": "unrelated",
                "No file calls sleep": "unrelated",
                "No file calls bigint": "affected",
                "No file calls the network": "affected",
                "No file has `sessions`, and none is slow": "affected",
                "Ids are ints": "affected",
                "Hier wird nie gelöscht": "affected",
            },
        ),
        (
            {"migrations/seed.py": "from shop import models\n"},
            {"These are SQL files": "affected", "No file imports the app": "affected", "They are slow": "unrelated"},
        ),
        (REMOVED, {"The orders are set up here": "affected", "Flyway runs these": "unrelated"}),
    ],
)
def test_a_change_in_a_folder_is_unrelated_unless_the_note_speaks_of_it(notes, shop, change, concerns):
    added = {text: notes.add("migrations/", text=text) for text in concerns}
    shop.commit(change)
    anchors = {text: notes.anchor(note) for text, note in added.items()}
    assert {text: anchor["concern"] for text, anchor in anchors.items()} == concerns
    for anchor in anchors.values():
        assert (anchor["why"] or anchor["contradictions"]) and next(iter(change)) in anchor["diff"]


def test_a_folder_is_followed_until_nothing_matches(notes, shop):
    folder, pattern, everywhere = notes.add("src/"), notes.add("src/**/*.sql"), notes.add("*.sql")
    shop.git("update-index", "--chmod=+x", "src/billing.py")
    shop.git("commit", "-m", "Change only a mode")
    shop.git("checkout", ".")
    assert [notes.state(note) for note in (folder, pattern, everywhere)] == ["fresh"] * 3
    shop.git("mv", "src", "lib")
    shop.commit({})
    assert [(notes.state(note), notes.anchor(note)["on"]) for note in (folder, pattern)] == [
        ("moved", "lib/"),
        ("moved", "lib/**/*.sql"),
    ]
    shop.commit({"lib/db/find.sql": None})
    assert [notes.state(note) for note in (folder, pattern, everywhere)] == ["changed", "gone", "changed"]
    notes("note_confirm", ids=[folder, everywhere])
    assert [notes.state(note) for note in (folder, everywhere)] == ["fresh"] * 2
    shop.git("revert", "--no-edit", "HEAD")
    assert [notes.state(note) for note in (folder, pattern)] == ["moved", "moved"]


def test_a_folder_with_too_many_files_is_refused(notes, shop):
    note = notes.add("src/", text="`charge` is in here")
    shop.commit({f"src/{number}.txt": "" for number in range(max(limits.FOLDER_FILES, limits.FOLDER_FILES_READ))})
    anchor = notes.anchor(note)
    assert (anchor["concern"], anchor["diff"].count("(added)")) == ("affected", limits.FOLDER_FILES_SHOWN)
    with pytest.raises(LimitExceeded, match="10,002 files"):
        notes.add("src/")
    assert anchored(notes("note_add", text="src/ is large")) == []


def test_track_follows_keys_sections_and_folders(notes, shop):
    shop.git("mv", "migrations", "schema")
    shop.commit({"cfg.yaml": CONFIG.replace("16", "8"), "README.md": README.replace("Usage", "Use")})
    places = ["cfg.yaml:2", "cfg.yaml:db.host", "README.md#usage", "migrations/"]
    results = notes("track", start="HEAD~", end="HEAD", places=places)["results"]
    assert [result["state"] for result in results] == ["changed", "fresh", "moved", "moved"]


@pytest.mark.parametrize("seed", range(2))
def test_a_folder_and_a_key_are_fresh_exactly_when_they_are_as_vouched_for(notes, shop, seed):
    rng, main = random.Random(seed), shop.git("branch", "--show-current")
    folder, pattern, key = notes.add("src/db/"), notes.add("src/**/*.sql"), notes.add("cfg.yaml:db.pool")
    forms = {"src/db/find.sql": [FILES["src/db/find.sql"], "select 2;\n", None], "src/db/a.txt": ["a\n", None, None]}
    forms |= {"src/b.sql": ["b\n", None, None], "cfg.yaml": [CONFIG, f"x: 1\n{CONFIG}", "db: {pool: 8}\n", "db: [\n"]}

    def edit():
        chosen = {path: rng.choice(forms[path]) for path in rng.sample(sorted(forms), 2)}
        shop.commit({path: text for path, text in chosen.items() if text or (shop.path / path).exists()})

    def expected(glob):
        found = {str(file.relative_to(shop.path)): file.read_text() for file in shop.path.glob(glob)}
        return "fresh" if found == {"src/db/find.sql": FILES["src/db/find.sql"]} else "changed" if found else "gone"

    for number in range(6):
        if rng.random() < 0.5:
            shop.git("checkout", "-b", f"side{number}")
            edit()
            edit()
            shop.git("checkout", main)
            shop.git("merge", "--no-ff", "--no-edit", f"side{number}")
        else:
            edit()
        of_key = {"db: {pool: 8}\n": "changed", "db: [\n": "unsure"}.get((shop.path / "cfg.yaml").read_text(), "fresh")
        states = [notes.state(note) for note in (folder, pattern, key)]
        assert states == [expected("src/db/*"), expected("src/**/*.sql"), of_key]


def test_notes_written_on_a_branch_arrive_with_its_squash(notes, shop):
    main = shop.git("branch", "--show-current")
    shop.git("checkout", "-b", "carts")
    shop.commit(ADDED | {"cfg.yaml": CONFIG + "carts: 5\n", "README.md": README + "## Carts\n\nThey expire.\n"})
    added = [notes.add(on) for on in ("cfg.yaml:carts", "README.md#carts")]
    added.append(notes.add("migrations/", text="The carts are set up here"))
    shop.git("checkout", main)
    shop.commit(EDITED)
    assert [notes.state(note) for note in added] == ["pending"] * 3
    shop.git("merge", "--squash", "carts")
    shop.commit()
    assert [notes.state(note) for note in added] == ["fresh", "fresh", "changed"]


def test_a_note_on_a_folder_does_not_wait_for_edits_that_it_is_not_about(notes, shop):
    shop.write({"migrations/scratch.txt": "x\n"})
    note = notes.add("migrations/", text="The `email` column comes from the importer")
    assert notes.anchor(note, committed=True)["concern"] == "unrelated"
    (shop.path / "migrations/scratch.txt").unlink()
    shop.commit(EDITED)
    assert len(notes("check", base="HEAD~")["stale"]) == 1


def test_recall_finds_the_note_on_a_symbols_folder(notes):
    note = notes.add("src/", text="Ask Ada first")
    assert [result["id"] for result in notes("recall", query="anything on `charge`?")["results"]] == [note]


def test_a_new_tag_leaves_an_unrelated_change_unrelated(notes, shop):
    note = notes.add("migrations/", text="The `email` column comes from the importer")
    shop.commit(ADDED)
    notes("note_edit", id=note, tags=["db"])
    assert notes.anchor(note)["concern"] == "unrelated"


def test_a_rule_on_a_folder_comes_once_for_a_new_file_in_it_and_for_its_command(notes):
    rule = notes("note_add", text="Run `sqlfluff lint` on migrations/", kind="rule")
    assert anchored(rule) == ["migrations/"]
    for tool in ({"paths": ["migrations/003_carts.sql"]}, {"command": "sqlfluff lint"}):
        assert notes("briefing", moment="tool", **tool)["text"].count(rule["id"]) == 1
