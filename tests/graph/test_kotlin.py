"""Exact answers where Kotlin and Java know the same thing by different names, and syntax that the grammar lacks."""

from anchorline.indexer.extraction.files import read_file
from language_fixtures import LANGUAGES

FILES = {
    "Flags.kt": """\
package app

object Flags {
    /** The darkMode of a screen. */
    fun darkMode(): Boolean = listOf(1).map<Int, Int> { it }.isEmpty()
    @JvmName("lightMode") fun light() = true
    val theme = 1
}
fun count(outside: other.Thing) = outside.till.total
""",
    "Screen.java": """\
package app;

class Screen {
    boolean paint() { return Flags.INSTANCE.darkMode(); }
    int getTotal() { return 1; }
    void guess(other.Thing outside) { outside.flags().lightMode(); outside.flags().getTheme(); }
}
""",
}


def test_a_use_under_the_other_languages_name_keeps_an_answer_from_being_exact(call, make_repo):
    repo = make_repo(files=FILES)
    answer = call("callers", repo, symbol="Flags.darkMode")
    assert [caller["name"] for caller in answer["callers"]] == ["paint"] and answer["exact"]
    for symbol, path in (("Flags.light", "Screen.java"), ("Flags.theme", "Screen.java"), ("getTotal", "Flags.kt")):
        answer = call("references", repo, symbol=symbol)
        assert not answer["exact"] and [place["path"] for place in answer["unexplained"]] == [path]


def test_the_repairs_leave_no_syntax_error():
    for path in (LANGUAGES / "kotlin/fixtures/grammar.txt", LANGUAGES / "kotlin/library.stub"):
        assert read_file("a.kt", path.read_bytes()).facts.error_lines == []
