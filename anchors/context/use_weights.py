"""The numbers that `python -m bench.context --refit` fitted. Do not edit them by hand."""

FITTED = {
    "raises": -1.906,
    "bias": -2.038,
    "features": {
        "cues_in_neither_share": 1.887,
        "cues_gained": 1.213,
        "cues_only_in_dependency": 1.189,
        "cues_lost": 1.176,
        "score_as_its_own_note": 0.48,
        "cues_on_its_name": 0.285,
        "edit_is_decisive": 0.248,
        "change_statements": -0.369,
        "note_on_other_constant": -0.553,
        "note_on_other_statement": -0.558,
        "use_is_indirect": -0.576,
        "edit_in_types": -0.58,
        "change_edits": -0.822,
        "edit_in_head": -1.02,
    },
}
