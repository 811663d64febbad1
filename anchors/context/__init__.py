"""What anchored code and its note depend on, and whether a change to that bears on the note."""
