"""A short run of each fuzzer, from a fixed seed. docs/contributing.md says how to run them for longer."""

import os
import time

import pytest
from anchorline.api.openapi import openapi_document
from anchorline.api.operations.table import operations
from fuzz import code_targets, note_targets, server_targets
from fuzz.running import fuzz

CASES = {
    server_targets.openapi: len(openapi_document()["paths"]),
    server_targets.requests: 2 * len(operations()),
    server_targets.spellings: 100,
    server_targets.mcp: 50,
    server_targets.webhooks: 80,
    server_targets.hook_events: 60,
    server_targets.dashboard: 30,
    note_targets.imports: 50,
    note_targets.exports: 30,
    note_targets.markdown: 30,
    note_targets.documents: 100,
    note_targets.transcripts: 80,
    note_targets.memory_folders: 30,
    code_targets.sources: 8,
    code_targets.repository_settings: 300,
    code_targets.codeowners: 300,
    code_targets.scip: 40,
    code_targets.compile_databases: 200,
    code_targets.bundles: 100,
}


@pytest.mark.filterwarnings("ignore:Possible:FutureWarning")
@pytest.mark.parametrize("target", CASES, ids=lambda target: target.__name__)
def test_bad_input_is_read_or_clearly_refused(target, tmp_path, shared_pool):
    seed, seconds = os.environ.get("FUZZ_SEED", "0"), float(os.environ.get("FUZZ_SECONDS", 0))
    started = time.process_time()
    found = fuzz(target, tmp_path, shared_pool, seed, CASES[target], seconds)
    spent = time.process_time() - started
    print(f"{target.__name__}: {found.cases:,} cases, {found.refused:,} refused, {spent:.1f} CPU s")
    if found.faults:
        pytest.fail("\n\n".join(found.faults.values()), pytrace=False)
    assert found.refused < found.cases, "Nothing got past the first check."
