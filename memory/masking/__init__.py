"""Finding and masking secrets before text is stored."""
