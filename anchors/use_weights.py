"""The numbers that `python -m bench.context --refit` fitted. Do not edit them by hand."""

FITTED = {
    "raises": -1.948,
    "bias": -2.437,
    "features": {
        "cues_in_neither_share": 1.917,
        "cues_lost": 1.193,
        "cues_gained": 1.186,
        "cues_only_in_dependency": 1.142,
        "score_as_its_own_note": 0.483,
        "edit_is_decisive": 0.283,
        "cues_on_its_name": 0.28,
        "edit_in_types": -0.55,
        "note_on_other_constant": -0.562,
        "note_on_other_statement": -0.572,
        "use_is_indirect": -0.595,
        "change_edits": -0.92,
        "edit_in_head": -0.936,
    },
}
