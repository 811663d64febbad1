import shutil

import numpy as np
import onnx
import pytest
from anchorline.core.settings import SETTINGS
from anchorline.search.models import Embedder
from anchorline.service.recall.recall import RecallRequest, recall
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper

MODEL = SETTINGS["embedding_model"][0]
NOTES = {
    "Deploys to production are frozen from Friday noon until Monday.": "Can I ship a release on Saturday?",
    "Passwords are hashed with argon2id.": "How are login credentials protected?",
    "The payment gateway times out after 8 seconds.": "How long until a payment request times out?",
    "Logs are kept for 30 days in Loki.": "log retention",
    "Uploads larger than 25 MB are rejected by nginx.": "What is the maximum file size?",
}
VOCABULARY = 30_522


@pytest.fixture
def variables():
    return {}


def ask(service, query):
    return recall(service, RecallRequest(query=query))


def build_model(folder, table, *, summed):
    """A model that looks each token up in a table. With `summed`, it gives one score."""
    folder.mkdir()
    shutil.copy(hf_hub_download(MODEL, "tokenizer.json"), folder)
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["rows"])]
    nodes.append(helper.make_node("ReduceSum" if summed else "Identity", ["rows"], ["out"]))
    inputs = [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, None])]
    outputs = [helper.make_tensor_value_info("out", TensorProto.FLOAT, None)]
    graph = helper.make_graph(nodes, "small", inputs, outputs, [numpy_helper.from_array(table.astype("f"), "table")])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), folder / "model.onnx"
    )
    return folder


def test_five_notes_answer_by_meaning_and_know_what_they_do_not(service, save):
    for text in NOTES:
        save(text)
    service.home.recall_index.complete()
    for text, question in NOTES.items():
        answer = ask(service, question)
        assert (answer.results[0].text, answer.answerable, answer.detail) == (text, True, "")
    for question in ("What is the capital of Mongolia?", "How do I descale a kettle?", "Who painted the Night Watch?"):
        answer = ask(service, question)
        assert answer.results
        assert (answer.answerable, {result.weak for result in answer.results}) == (False, {True})
    close = service.home.recall_index.nearest(service.database, "Loki keeps logs for a month.", "default")
    assert len(close) == 1


def test_a_saved_note_is_embedded_once_and_shown_what_is_similar(service, call, monkeypatch):
    texts, embedded, embed = (
        ["The logs are kept in Loki for a month.", "Loki keeps the logs for a month."],
        [],
        Embedder.embed,
    )
    service.home.recall_index.complete()
    monkeypatch.setattr(Embedder, "embed", lambda model, text: embedded.append(text) or embed(model, text))
    first, second = (call("note_add", text=text) for text in texts)
    assert [other["id"] for other in second["similar"]] == [first["id"]]
    service.home.recall_index.complete()
    assert embedded == texts


def test_sharing_a_language_is_not_taken_for_an_answer(service, save):
    for text in (
        "Резервные копии хранятся неделю.",
        "部署之前必须运行数据库迁移",
        "Die Rechnungen werden nach Ländern sortiert.",
    ):
        save(text)
    unrelated = ["Какая столица у Монголии?", "长城有多长", "Wie wird der Kuchen gebacken?"]
    related = ["Сколько хранятся резервные копии?", "数据库迁移", "Wie werden die Rechnungen sortiert?"]
    assert [ask(service, question).answerable for question in unrelated + related] == [False] * 3 + [True] * 3


def test_vectors_are_kept_and_made_again_for_another_model(service, save, start, tmp_path, monkeypatch):
    for number in range(30):
        save(f"Crate {number} holds oranges.", kind="rule", session="crates")
    service.home.recall_index.complete()
    before = ask(service, "citrus fruit").results

    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda model, text: embedded.append(text) or embed(model, text))
    assert ask(start(), "citrus fruit").results == before
    assert not [text for text in embedded if "Crate" in text]

    other = build_model(tmp_path / "other", np.random.default_rng(0).standard_normal((VOCABULARY, 24)), summed=False)
    service = start(EMBEDDING_MODEL=other)
    answer = ask(service, "oranges")
    assert answer.detail == "30 texts are still being embedded; results improve meanwhile."
    assert {result.scores.meaning for result in answer.results} == {0}
    service.home.recall_index.complete()
    assert ask(service, "oranges").results[0].scores.meaning > 0
    with service.database.read() as connection:
        assert {model for (model,) in connection.execute("SELECT model FROM recall_entries")} == {str(other)}


def test_redacting_and_erasing_take_terms_and_vectors_along(service, save):
    redacted, erased = save("The phrase is swordfish."), save("The vault is in Zurich.")
    service.home.recall_index.complete()
    with service.database.write() as connection:
        for table, column in (("notes", "id"), ("note_versions", "note")):
            connection.execute(f"UPDATE {table} SET text = 'Masked.' WHERE {column} = ?", (redacted.id,))
        connection.execute("DELETE FROM notes WHERE id = ?", (erased.id,))
        assert connection.execute("SELECT count(*) FROM recall_entries").fetchone()[0] == 0
    service.home.recall_index.purge()
    for text in (redacted.text, erased.text):
        assert all(one.scores.words == 0 and one.scores.meaning < 0.5 for one in ask(service, text).results)


def test_a_missing_model_leaves_words(save, start, tmp_path):
    save("Turbines hum.")
    service = start(EMBEDDING_MODEL=tmp_path / "nowhere", RERANKER_MODEL=tmp_path / "neither")
    assert "cannot be had" in service.home.recall_index.complete()
    answer = ask(service, "turbine")
    assert answer.answerable
    assert "Searched by words alone." in answer.detail
    assert "Not reranked." in answer.detail


def test_a_reranker_reorders(save, start, tmp_path):
    from tokenizers import Tokenizer

    save("The turbine hums.")
    save("The turbine in the old hall by the river was painted green.")
    assert ask(start(EMBEDDING_MODEL="none"), "turbine").results[0].text == "The turbine hums."
    table = np.zeros((VOCABULARY, 1))
    table[Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile().encode("green").ids[1]] = 9
    service = start(EMBEDDING_MODEL="none", RERANKER_MODEL=build_model(tmp_path / "judge", table, summed=True))
    best, other = ask(service, "turbine").results
    assert ("green" in best.text, best.scores.reranker > other.scores.reranker) == (True, True)
