from ..conventions import Conventions

CONVENTIONS = Conventions(
    standard=r"(?:Swift|Foundation)(?:\.|$)|(?:String|Int|Double|Bool)$",
    inert_bases="Sendable|AnyObject",
    inert_decorators="discardableResult|inlinable|inline|usableFromInline|available|MainActor|frozen|Sendable",
    implicit_methods=r"deinit|subscript|callAsFunction|build[A-Z]\w+|\W+",
    entry_functions=r"main|\W+",
    extensions_add_bases=True,
    extends_standard_types=True,
)
