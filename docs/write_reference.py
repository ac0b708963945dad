"""Writes reference.md from the source of each name in `dhn_edge.__all__`: run `python docs/write_reference.py`.

A member is listed if it has a docstring, and a field is explained by the comment at the end of its line.
"""

import ast
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import dhn_edge

PAGE = Path(__file__).with_name("reference.md")
OPENING = """\
# Reference

```python
import dhn_edge

help(dhn_edge.Pipeline)  # the same text, in your terminal
```

These are the names that `dhn_edge` offers. [The Python interface](python.md) shows them in use. This page is made from
the docstrings, by `python docs/write_reference.py`.

In the signatures, a `Picture` is a path, a PIL image or an array, and `Bytes` is a `uint8` array. A `Box` is
`(x1, y1, x2, y2)` in pixels. A `ModelPath` is a path or None, a `Backend` is "auto" or the name of a
[back end](deployment.md#back-ends), and a `Source` is any of the [sources](sources.md)."""


def page_text() -> str:
    contents = " · ".join(f"[{name}](#{name.lower()})" for name in dhn_edge.__all__)
    return "\n\n".join([OPENING, contents, *(part for name in dhn_edge.__all__ for part in _section(name))]) + "\n"


def _section(name: str) -> Iterator[str]:
    source = inspect.getsource(getattr(dhn_edge, name))
    [node] = ast.parse(source).body
    assert isinstance(node, ast.ClassDef | ast.FunctionDef), f"{name} is neither a class nor a function"
    methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
    yield f"## {name}"
    if call := node if isinstance(node, ast.FunctionDef) else methods.get("__init__"):
        yield _signature(name, call)
    if docstring := ast.get_docstring(node):
        yield docstring
    if fields := [_field(each, source) for each in node.body if isinstance(each, ast.AnnAssign)]:
        yield "\n".join(["| Field | Type | Default | Meaning |", "|---|---|---|---|", *fields])
    for method_name, method in methods.items():
        if not method_name.startswith("_") and (docstring := ast.get_docstring(method)):
            yield from (f"### {name}.{method_name}", _signature(method_name, method), docstring)


def _signature(name: str, function: ast.FunctionDef) -> str:
    returns = ast.unparse(function.returns) if function.returns else "None"
    if any("property" in ast.unparse(decorator) for decorator in function.decorator_list):
        return f"`{name}: {returns}`"
    arguments = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(function.args)).replace("=", " = ")
    return f"`{name}({arguments}){'' if returns == 'None' else f' -> {returns}'}`"


def _field(field: ast.AnnAssign, source: str) -> str:
    default = field.value
    if isinstance(default, ast.Call) and ast.unparse(default.func) == "field":
        default = next((each.value for each in default.keywords if each.arg == "default"), None)
    comment = source.splitlines()[(field.end_lineno or field.lineno) - 1].partition("  # ")[2]
    annotation = field.annotation
    if ast.unparse(annotation) == "_OnDemand":  # a descriptor, which a reader sees only as what it gives
        annotation, default = ast.parse("Bytes | None"), None
    code = [f"`{ast.unparse(part)}`" if part else "" for part in (field.target, annotation, default)]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in (*code, comment)) + " |"


if __name__ == "__main__":
    PAGE.write_text(page_text(), encoding="utf-8")
