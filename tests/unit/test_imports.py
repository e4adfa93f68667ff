"""No two modules import each other, directly or through others.

Imports in functions and under TYPE_CHECKING count too. import-linter's `acyclic_siblings` contract cannot say
this: it treats a subpackage as one module, and does not look at a package's `__init__.py`.
"""

import graphlib

import grimp
import pytest


def require_no_cycle(package):
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}
    graphlib.TopologicalSorter(imports).prepare()


def test_there_is_no_import_cycle():
    require_no_cycle("infrabench")


@pytest.mark.parametrize(
    "text", ["def late():\n    import loop.a", "import typing\nif typing.TYPE_CHECKING:\n    import loop.a"]
)
def test_a_cycle_through_a_late_import_is_found(text, tmp_path, monkeypatch):
    (tmp_path / "loop").mkdir()
    for name, source in {"__init__": "", "a": "import loop.b", "b": text}.items():
        (tmp_path / f"loop/{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(graphlib.CycleError):
        require_no_cycle("loop")
