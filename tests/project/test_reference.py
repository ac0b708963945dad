import runpy

from helpers import ROOT


def test_the_reference_is_what_the_docstrings_say():
    script = runpy.run_path(ROOT / "docs/write_reference.py")
    assert script["PAGE"].read_text(encoding="utf-8") == script["page_text"](), "run `python docs/write_reference.py`"
