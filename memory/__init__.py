"""Notes and their anchors. The only writer of the notes database."""
