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


# A compiler may reach each function that is marked `//?` from a place that has no certain edge to it.
RIVALS = {
    "Rivals.kt": """\
open class Task {
    fun configure() {}  //?
    fun String.quote() {}  //?
    fun close() {}
    protected fun reset() {}
    internal fun tune() {}  //?
    @[Inject Named("a")]
    fun attach() {}  //?
}
class Copy : Task()
interface Sized { val size: Int }
fun configure() {}
fun String.quote() {}
fun Task?.close() {}  //?
fun Task.reset() {}  //?
fun start(task: Task) {}
fun start(copy: Copy) {}  //?

fun use(task: Task, maybe: Task?) {
    register<Task> { configure(); "a".quote() }
    maybe.close()
    task.reset()
    task.shouldBeInstanceOf<Copy>()
    start(task)
    load().urlPath
}
""",
    "Page.java": """\
class Page implements Sized {
    public int getSize() { return 1; }  //?
    public String getURLPath() { return ""; }  //?
    void use(Task task) { task.tune$app_debug(); }
}
""",
    "Context.kt": "class Log {\n    fun flush() {}  //?\n}\nfun flush() {}\ncontext(Log)\nfun end() { flush() }\n",
    "Config.kt": "@Import(\n    Db::class,\n    Web::class\n)\nopen class Config {  //?\n}\n\nobject Db\n",
    "Repo.kt": "class Repo @Inject constructor(  //?\n    val db: Db,\n)\n",
    "Web.kt": "@JsExport\nclass Widget {\n    fun draw() {}  //?\n}\n",
    "app/src/debug/kotlin/Trace.kt": "fun trace() {}  //?\n",
    "app/src/release/kotlin/Trace.kt": "fun trace() {}  //?\n",
    "app/src/main/kotlin/App.kt": "fun launch() = trace()\n",
}


def test_a_function_that_may_take_a_namesakes_call_lists_it_or_is_not_exact(call, make_repo):
    repo = make_repo(files=RIVALS)
    marked = [
        f"{path}:{n}" for path, text in RIVALS.items() for n, line in enumerate(text.split("\n"), 1) if "//?" in line
    ]
    answers = {place: call("callers", repo, symbol=place) for place in marked}
    assert [place for place, answer in answers.items() if answer["exact"] and not answer["callers"]] == []
    assert call("callers", repo, symbol="launch")["exact"]
