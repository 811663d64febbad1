"""Bar charts as inline SVG, which the dashboard's own style sheet colours."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

from markupsafe import Markup
from pygal.graph.stackedbar import StackedBar

_LABELS_SHOWN = 5


def bars(title: str, labels: Sequence[str], series: Mapping[str, Sequence[float]], unit: Callable[..., str]) -> Markup:
    """Return a bar chart in which the series are stacked."""
    chart: Any = StackedBar(
        width=520,
        height=220,
        margin=8,
        margin_right=24,
        css=[],
        js=[],
        no_prefix=True,
        show_legend=False,
        x_labels=list(labels),
        x_labels_major_count=_LABELS_SHOWN,
        show_minor_x_labels=False,
        truncate_label=16,
        min_scale=2,
        max_scale=5,
        value_formatter=unit,
        print_labels=False,
    )
    for name, values in series.items():
        chart.add(name, list(values))
    root = ElementTree.fromstring(chart.render())
    for parent in root.iter():
        parent.tag = parent.tag.rpartition("}")[2]
        # The content security policy allows neither inline styles nor inline scripts.
        parent.attrib.pop("style", None)
        parent.attrib.pop("id", None)
        parent[:] = [child for child in parent if not child.tag.endswith(("defs", "desc", "title"))]
    groups = [group for group in root.iter("g") if "series" in group.get("class", "").split()]
    for group, (name, values) in zip(groups, series.items(), strict=False):
        for bar, label, value in zip(group.iter("rect"), labels, values, strict=False):
            ElementTree.SubElement(bar, "title").text = f"{label}: {unit(value)} {name}"
    root.attrib.update({"class": "plot", "role": "img", "aria-label": title})
    return Markup(ElementTree.tostring(root, "unicode"))
