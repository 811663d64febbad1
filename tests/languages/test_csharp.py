"""C#'s cases that are too large for a fixture, and what its resolver leaves in doubt."""

import pytest
from anchorline.core.code import Doubt
from language_fixtures import Project


def linked(tmp_path, source):
    project = Project(tmp_path)
    return project.index(project.commit({"a.cs": source})).files["a.cs"]


@pytest.mark.parametrize("declared", [70, 0])
def test_the_right_one_of_many_overloads_is_called(tmp_path, declared):
    classes = "".join(f"class T{number} {{}}\n" for number in range(declared))
    overloads = "".join(f"void Visit(V visitor, T{number} node) {{}}\n" for number in range(70))
    graph = linked(tmp_path, f"{classes}class V {{\n{overloads}void Go(T69 node) => Visit(this, node);\n}}")
    last = [symbol for symbol in graph.symbols if symbol.name == "Visit"][-1]
    assert [(edge.target, edge.certain) for edge in graph.edges if edge.kind == "calls"] == [(last.id, True)]


def test_a_class_implements_any_number_of_interfaces(tmp_path):
    interfaces = "".join(f"interface I{number} {{ void Run(); }}\n" for number in range(70))
    bases = ", ".join(f"I{number}" for number in range(70))
    graph = linked(tmp_path, f"{interfaces}class A : {bases} {{ public void Run() {{}} }}")
    assert sum(edge.kind == "overrides" for edge in graph.edges) == 70


@pytest.mark.parametrize(
    ("statement", "is_in_doubt"),
    [
        ("new System.Collections.Generic.List<int>().Clear();", False),
        ("Outside.Make().Clear();", False),
        ("Outside.Make<Till>().Clear();", True),
        ("((dynamic)this).Clear();", True),
        ("this.Clear();", True),
        ("Till.Shared.Clear();", True),
        ("#if A\nf(1,\n#else\nf(Clear(),\n#endif\n2);", True),
    ],
)
def test_a_call_is_in_doubt_unless_it_surely_leaves_the_project(tmp_path, statement, is_in_doubt):
    unseen = "namespace Unused { class Till { public void Clear() {} } }\n"
    graph = linked(tmp_path, unseen + "class A { void Go() {\n" + statement + "\n} }")
    doubts = (names for doubt, names in graph.unexplained.items() if doubt is not Doubt.ENTRY_POINT)
    assert any("Clear" in names for names in doubts) == is_in_doubt


@pytest.mark.parametrize(
    ("source", "called"),
    [
        (
            "class CartController { public CartController() {} public void Buy() {} void Log() {} }",
            "CartController Buy",
        ),
        ("[ApiController] class Cart { public void Buy() {} }", "Buy"),
        ("[Serializable] class Cart { public Cart() {} public void Buy() {} void Update() {} }", ""),
        ("class A : MonoBehaviour {} class B : A { void Update() {} void OnJump() {} void Log() {} }", "Update OnJump"),
        ("class Home : Page { private void Page_Load() {} }", "Page_Load"),
        ("class Handler : IRequestHandler<Ping> { public Handler(ILog log) {} }", "Handler"),
        ("class Cache { static Cache() {} }", "Cache"),
        ("partial class Hub : Outside {} partial class Hub { public void Send() {} void Log() {} }", "Send"),
        ("partial class Page { protected override void Load() {} partial void OnSet() {} }", "Load OnSet"),
        ("partial class Page { partial void OnSet(); partial void OnSet() {} }", ""),
        ("class Job : IJob<List<int>> { void IJob<List<int>>.Run() {} }", "Run"),
        ("class Id : IParsable<Id> { public static Id Parse(string text) => null; }", "Parse"),
        ("class Dock { static object SideProperty; public static void SetSide() {} }", "SetSide"),
    ],
)
def test_what_a_framework_calls_is_an_entry_point(tmp_path, source, called):
    assert set(linked(tmp_path, source).unexplained.get(Doubt.ENTRY_POINT, ())) == set(called.split())


@pytest.mark.parametrize(
    ("members", "is_in_doubt"),
    [
        ("void Put(Foo a, int b) {} void Put(Bar a, long b) {} void Go(Far far) => Put(far.Near, 1);", True),
        ("void Put(Key a) {} void Put(int a) {} void Go() => Put(Key.Count);", True),
        ('void Put(XName a) {} void Put(object a) {} void Go() => Put("name");', True),
        ("const int One = 1; void Put(byte a) {} void Put(object a) {} void Go() => Put(One);", True),
        ('\n#if A\nvoid Put(string a) {}\n#endif\nvoid Put(object a) {} void Go() => Put("name");', True),
        ("void Put() {} void Go() => ViewBag.Cart.Put();", True),
        ("static void Put(this string text) {} Action Go(string text) => text.Put;", True),
        ('void Put(XName a) {} void Put(string a) {} void Go() => Put("name");', False),
        ("void Put(Foo a, int b) {} void Put(Bar a, A b) {} void Go(Far far) => Put(far.Near, 1);", False),
    ],
)
def test_a_name_is_in_doubt_where_the_compiler_may_choose_another_function(tmp_path, members, is_in_doubt):
    unexplained = linked(tmp_path, f"class A {{ {members} }}").unexplained
    assert any("Put" in names for names in unexplained.values()) == is_in_doubt
