"""Run in a source checkout: `python -m anchorline.cli.generate`."""

from .files import ROOT, generated_files

for name, text in generated_files().items():
    path = ROOT / name
    if not path.exists() or path.read_text("utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        print(f"Wrote {name}")
