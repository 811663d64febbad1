"""What the bot says of notes on keys, sections and folders."""


def test_a_comment_shows_each_shape_and_no_secret(shop):
    files = {".env": "TOKEN=hunter2\n", "a.yaml": "pool: 16\n", "a.md": "# Use\n\nWait.\n", "db/1.sql": "select 1;\n"}
    shop.land(files)
    notes = {
        ".env:TOKEN": "For billing",
        "a.yaml:pool": "It is 16",
        "a.md#use": "Be patient",
        "db/": "Append-only",
    }
    for on, text in notes.items():
        shop.add(text, on)
    shop.push({".env": "TOKEN=hunter3\n", "a.yaml": "pool: 8\n", "a.md": "# Use\n\nRun.\n", "db/1.sql": "select 2;\n"})
    body = shop.body()
    assert all(said in body for said in (*notes, "4 notes stale", "+pool: 8", "+Run.", "1.sql was edited"))
    assert "hunter" not in body
