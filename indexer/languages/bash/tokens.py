from ..token_rules import TokenRules

TOKENS = TokenRules(
    ignored=";",
    # Spaces part the words of a command, so those inside one word are code.
    verbatim="concatenation expansion",
)
