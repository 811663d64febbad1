from ..token_rules import TokenRules

TOKENS = TokenRules(
    ignored=";",
    # Spaces separate the words of a command, so the spaces inside one word are code.
    verbatim="concatenation expansion",
)
