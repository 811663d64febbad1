"""Test cases as symbols: which definitions are cases in each language, and how they are named."""

import pytest
from anchorline.core.errors import Ambiguous
from anchorline.indexer.extraction.files import read_file

SOURCES = {
    "test_a.py": (
        """import pytest, unittest
@pytest.fixture(name="db", scope="module")
def make_db(tmp_path): ...
@pytest.fixture(autouse=True)
def clock(): ...
@pytest.fixture
def test_client(db): ...
def helper(): ...
@pytest.mark.parametrize("n, m", [(1, 2)])
@pytest.mark.usefixtures("cache")
async def test_one(db, n, m, flag=False):
    def test_inner(): ...
class Sums(unittest.TestCase):
    def setUp(self): ...
    def test_two(self): ...
class TestData:
    __test__ = False
""",
        "fixture make_db tmp_path; setup clock; fixture test_client db; case test_one db cache; group Sums;"
        " setup Sums.setUp; case Sums.test_two",
    ),
    "a.test.ts": (
        r"""describe.each([1])("Cart %i", () => {
  beforeEach(() => {});
  it.only('it\'s 1.5: "ok"', async function () {});
  test.skip.each`a|b`("row $a", () => {});
  it(`has ${n}\titems`, check);
  it.todo("later");
  test.skipIf(slow)("waits", { timeout: 9 }, () => {});
});
/a/.test("no", () => {}); test(text); test.extend({}); // it("no", () => {})
""",
        """group Cart %i; case Cart %i > it's 1.5: "ok"; case Cart %i > row $a; case Cart %i > has ${n}\\titems;"""
        " case Cart %i > later; case Cart %i > waits",
    ),
    "a_test.go": (
        """package a
import "testing"
func TestMain(m *testing.M) {}
func Testify() {}
func TestSum(t *testing.T) { t.Run("small ones", func(t *testing.T) { t.Run(`x`, func(t *testing.T) {}) }) }
func FuzzSum(f *testing.F) {}
func ExampleSum() { Sum() // Output: 1
}
func ExampleQuiet() {}
func (s *Suite) SetupTest() {}
func (s *Suite) TestOne() {}
""",
        "setup TestMain; case TestSum; case TestSum/small ones; case TestSum/small ones/x; case FuzzSum;"
        " case ExampleSum; setup Suite.SetupTest; case Suite.TestOne",
    ),
    "lib.rs": (
        """macro_rules! one { ($kind:ty, $name:ident, $e:expr) => { #[test] fn $name() { $e; } }; }
macro_rules! many { ($($name:ident: $e:expr,)*) => { $( #[test] fn $name() { $e; } )* } }
macro_rules! pairs { ($($name:ident, $e:expr);*) => { $( #[test] fn $name() { $e; } )* } }
macro_rules! impl_test_traits { ($name:ident) => { impl A for $name {} } }
impl_test_traits!(plain);
macro_rules! spelled { ($(fn $n:ident() $b:block)*) => { $(#[test] fn $n() $b)* } }
cfg_test! { other!(); }
mod tests {
    #[tokio::test(flavor = "multi_thread")] async fn waits() {}
    #[cfg(test)] fn helper() {}
    one!(u8, first, sum(1, 2));
    many! { second: sum(1, 2), third: other, }
    pairs!(fourth, a; fifth, b);
    rgtest!(sixth, |dir| { run(dir) });
    spelled! { fn seventh() { run() } }
}
""",
        "case tests::waits; case tests::first; case tests::second; case tests::third; case tests::fourth;"
        " case tests::fifth; case tests::sixth; case tests::seventh",
    ),
    "CartTest.java": (
        """class CartTest {
  @BeforeEach void open() {}
  @DisplayName("@Test") void helper() {}
  @ParameterizedTest @MethodSource("rows") void adds(int n) {}
  static Object rows() {}
  @Nested class Empty { @org.junit.jupiter.api.Test void sums() {} }
}""",
        "group CartTest; setup CartTest.open; case CartTest.adds rows; fixture CartTest.rows; group CartTest.Empty;"
        " case CartTest.Empty.sums",
    ),
    "Cart.kt": ("class Carts {\n  @Test\n  fun adds() {}\n  fun helper() {}\n}\n", "group Carts; case Carts.adds"),
    "Cart.cs": (
        "class Carts { [SetUp] void Open() {} [Trait(1), Theory] public void Adds() {} void Helper() {} }",
        "group Carts; setup Carts.Open; case Carts.Adds",
    ),
    "CartTest.php": (
        "<?php class CartTest { function setUp() {} /** @test */ function adds() {} #[Test] function sums() {}\n"
        "/** @dataProvider rows */ function testRows() {} static function rows() {} function helper() {} }",
        "group CartTest; setup CartTest::setUp; case CartTest::adds; case CartTest::sums; case CartTest::testRows rows;"
        " fixture CartTest::rows",
    ),
    "cart_test.cc": (
        "class Cart : public testing::Test { void SetUp() override {} };\nTEST_F(Cart, Adds) {}\nvoid Helper() {}\n",
        "setup Cart::SetUp; case Cart_Adds_Test",
    ),
}


@pytest.mark.parametrize("path", SOURCES)
def test_the_part_that_each_definition_plays(path):
    source, expected = SOURCES[path]
    marked = [found for found in read_file(path, source.encode()).facts.definitions if found.harness]
    assert "; ".join(" ".join((one.harness.part, one.qualified, *one.harness.needs)) for one in marked) == expected


def test_a_title_takes_no_name_from_the_code_around_it():
    source = b'describe("parse", () => { function parse() {} it("works", () => { class Fake { run() {} } }) })'
    names = [found.qualified for found in read_file("a.test.js", source).facts.definitions]
    assert names == ['"parse"', "parse", "parse > works", "Fake", "Fake.run"]


def test_a_case_is_outlined_named_and_anchored_by_its_title(call, make_repo):
    title = 'reads a.b: "c" / #1'
    body = "    expect(parse('a.b')).toEqual(['a', 'b']);\n"
    source = f"import {{ parse }} from './a';\ndescribe('parse', () => {{\n  it('{title}', () => {{\n{body}  }});\n"
    source += "  it('twice', () => {});\n  it('twice', () => {});\n});\n"
    files = {"a.ts": "export function parse(s) {}\n", "a.test.ts": source, "b_test.cc": "TEST(Cart, Adds) {}\n"}
    repo = make_repo(files=files)
    outline = call("outline", repo, path="a.test.ts")["symbols"]
    assert [(row["kind"], row["name"], row["depth"]) for row in outline[:2]] == [
        ("suite", "parse", 0),
        ("test", title, 1),
    ]
    for spelling in (title, f"parse > {title}", f"a.test.ts:{title}", f"a.test.ts:parse > {title}", "a.test.ts:4"):
        assert call("show", repo, symbol=spelling)["symbol"]["name"] == title
    assert [site["name"] for site in call("callers", repo, symbol="parse")["callers"]] == [title]
    for spelling in ("Cart.Adds", "b_test.cc:Cart.Adds", "Cart_Adds_Test"):
        assert call("show", repo, symbol=spelling)["symbol"]["qualified"] == "Cart_Adds_Test"
    with pytest.raises(Ambiguous) as refusal:
        call("show", repo, symbol="twice")
    assert [call("show", repo, symbol=one)["symbol"]["line"] for one in refusal.value.candidates] == [6, 7]

    call("note_add", repo, text="Guards the dotted form", on=[title])
    repo.commit({"a.test.ts": "\n" + source.replace(title, "splits at dots")})
    [placed] = call("show", repo, symbol="splits at dots")["notes"]
    assert placed["note"]["on"] == "a.test.ts:parse > splits at dots"
