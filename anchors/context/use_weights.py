"""The numbers that `python -m bench.context --refit` fitted. Do not edit them by hand."""

FITTED = {
    "raises": -1.804,
    "bias": -2.192,
    "features": {
        "cues_in_neither_share": 1.842,
        "cues_gained": 1.238,
        "cues_only_in_dependency": 1.208,
        "cues_lost": 1.133,
        "score_as_its_own_note": 0.489,
        "cues_on_its_name": 0.304,
        "edit_is_decisive": 0.232,
        "change_statements": -0.291,
        "note_on_other_statement": -0.568,
        "edit_in_types": -0.581,
        "note_on_other_constant": -0.588,
        "use_is_indirect": -0.67,
        "change_edits": -0.775,
        "edit_in_head": -1.011,
    },
}
