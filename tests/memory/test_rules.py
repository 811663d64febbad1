"""The parts that go by rule, and need no database."""

import pytest
from anchorline.memory.masking.masking import mask_with
from anchorline.memory.notes.conflicts import contradiction, topic_hash, wording_hash
from anchorline.memory.notes.document_text import CHUNK_CHARS, chunks_of
from anchorline.memory.notes.entities import read_names
from hypothesis import given, settings
from hypothesis import strategies as st

QUICK = settings(max_examples=100, derandomize=True, deadline=None)
RANDOM = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("the default is 16", "the default is 32"),
        ("The default timeout is 30 seconds.", "Timeout defaults to 2 minutes"),
        ("The pool size is 4", "The pool size is now 8"),
        ("Retries 3 times", "Retries five times"),
        ("The server listens on port 5000", "The server listens on port 8000"),
        ("`parse` is thread safe", "`parse` isn't thread safe"),
        ("Always squash commits", "Never squash commits"),
        ("Caching is enabled in CI", "Caching is disabled in CI"),
        ("The default branch is main", "The default branch is master"),
        ("We use Redis for the queue", "We use Postgres for the queue"),
        ("Prefer tabs over spaces", "Prefer spaces over tabs"),
        ("Deploys happen on Tuesday", "Deploys happen on Friday"),
        ("The build needs Python 3.11", "The build needs Python 3.12"),
        ("MAX_SIZE = 10", "MAX_SIZE = 20"),
    ],
)
def test_a_contradiction_is_found(earlier, later):
    assert wording_hash(earlier) != wording_hash(later)
    assert topic_hash(earlier) == topic_hash(later) is not None
    assert contradiction(earlier, later) and contradiction(later, earlier)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The timeout is 60 seconds", "The timeout is 1 minute"),
        ("The timeout is 30", "The timeout is 30 s"),
        ("The timeout is 30", "The timeout in staging is 5"),
        ("The default was 16", "The default is 32"),
        ("The default is not 16", "The default is 32"),
        ("Ticket 123 was closed", "Ticket 124 was closed"),
        ("Client 3 wrote note 5", "Client 4 wrote note 6"),
        ("Service A listens on 80", "Service B listens on 81"),
        ("Alice likes tea", "Alice likes coffee"),
        ("Alice uses Redis", "Alice uses Postgres"),
        ("The parser is slow", "The parser is recursive"),
        ("The client calls the server", "The server never calls the client"),
        ("`read` retries 3 times", "`write` retries 5 times"),
        ("Caching is enabled", "Caching is not disabled"),
    ],
)
def test_what_can_hold_together_is_no_contradiction(one, other):
    assert not contradiction(one, other) and not contradiction(other, one)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"push with ghp_{RANDOM}.", "push with [masked github-token]."),
        (f"id AKIA{'A1' * 8} here", "id [masked aws-key] here"),
        (f"key sk-ant-api03-{RANDOM}", "key [masked model-key]"),
        (f"ours is anl_{'0f' * 24}", "ours is [masked anchorline-token]"),
        ("postgres://app:p@ss@db/shop", "postgres://app:[masked url-password]@db/shop"),
        ("DB_PASSWORD=swordfish in .env", "DB_PASSWORD=[masked password] in .env"),
        ('{"password": "open sesame"}', '{"password": "[masked password]"}'),
        ("The password is hunter2.", "The password is [masked password]."),
        (f"é api_key: {RANDOM}", "é api_key: [masked credential]"),
        (f"Authorization: Bearer {RANDOM}", "Authorization: Bearer [masked authorization]"),
        (f"a\n-----BEGIN {'PRIVATE'} KEY-----\n{RANDOM}\n-----END PRIVATE KEY-----\nb", "a\n[masked private-key]\nb"),
    ],
)
def test_secrets_are_masked_once(text, kept):
    assert mask_with({}, text).text == kept
    assert mask_with({"word": "masked"}, kept).text == kept


@pytest.mark.parametrize(
    "text",
    [
        "token = lexer.next_token()",
        "def login(password: str, token: Token2)",
        "login(password=password)",
        "password = os.environ['DB_PASSWORD']",
        "API_KEY=$API_KEY and max_tokens=40960000",
        "The password is hashed with bcrypt",
        "The token is `CSRF_TOKEN`",
        "https://user:${TOKEN}@host/x and http://localhost:8080/a@b",
        "Fixed in 2cec4ed7a1b2c3d4e5f60718293a4b5c6d7e8f90",
        "Bearer authentication is required",
        "Wrap it in `<private>` to keep it out",
    ],
)
def test_code_and_prose_about_secrets_are_left_alone(text):
    assert mask_with({}, text) == (text, [])


def test_names_and_relations_are_read():
    names, relations = read_names(
        "Billing is owned by Ada Lovelace since March 2024. The `Cache.evict` calls load_page and Store. "
        "Bob does not own Search. Does Carol maintain Search?"
    )
    assert [(one.subject, one.predicate, one.object) for one in relations] == [
        ("Ada Lovelace", "owns", "Billing"),
        ("Cache.evict", "calls", "load_page"),
        ("Cache.evict", "calls", "Store"),
    ]
    assert relations[0].since == 1_709_251_200
    assert names == ["Billing", "Ada Lovelace", "Cache.evict", "load_page", "Store", "Search", "Carol"]


@QUICK
@given(st.lists(st.sampled_from(["# A", "## B", "", "```", "word " * 90, "x" * 1500, "- item", "#tag"]), max_size=12))
def test_chunks_are_bounded_and_lose_no_line(lines):
    chunks = chunks_of("\n".join(lines))
    assert all(len(chunk) <= CHUNK_CHARS + 20 for chunk in chunks)
    for piece in ("word", "x", "item", "#tag"):
        assert sum(chunk.count(piece) for chunk in chunks) == sum(line.count(piece) for line in lines)
    assert all(any(line[-1] in chunk for chunk in chunks) for line in lines if line in ("# A", "## B"))


@QUICK
@given(
    st.lists(
        st.sampled_from(
            [*'is now not 5 1.5 s - ` " Ada owns to use for password= <private> : \n 1e999 ²'.split(" "), "9" * 400]
        )
    )
)
def test_no_text_breaks_the_rules(words):
    text = " ".join(words)
    once = mask_with({}, text).text
    assert mask_with({}, once).text == once
    assert not contradiction(text, text)
    assert all(name in text for name in read_names(text)[0])
