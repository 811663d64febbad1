from ..conventions import Conventions

CONVENTIONS = Conventions(
    standard=r"(?:javax?|scala)\.|(?:String|Int|Long|Double|Boolean|Char)$",
    inert_bases="Any|AnyRef|AnyVal|Serializable|Product",
    inert_decorators="deprecated|inline|noinline|tailrec|throws|nowarn|unchecked|specialized",
    implicit_methods=r"toString|equals|hashCode|apply|unapply|unapplySeq|update|map|flatMap|foreach|withFilter|"
    r"\w+Dynamic(?:Named)?|unary_.*|\w+_=|\W+",
    entry_header=r"\b(?:implicit|given)\b",
    extends_standard_types=True,
)
