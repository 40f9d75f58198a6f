"""The packages import one another in one direction, and no class name is used twice."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent
# Each may import only those before it.
ORDER = [
    *("errors", "printing", "kernel_cache", "kernels", "records", "settings", "storage", "values"),
    *("synthetic", "encoding", "entities", "matching", "transfer", "evaluation", "training"),
    *("engine", "metrics", "queries", "search", "library", "dataframes", "demo", "web", "agents"),
    "cli",
]


def parse(folder, base):
    for file in sorted((ROOT / folder).rglob("*.py")):
        parts = file.relative_to(ROOT / base).with_suffix("").parts
        yield ".".join(parts).removesuffix(".__init__"), ast.parse(file.read_text("utf-8"))


MODULES = dict([*parse("stream_er", "."), *parse("agents/stream_er_agents", "agents")])


def imported_by(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom) and node.module in MODULES:
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def layer(module):
    """`None` for the package's own entry points."""
    if module.startswith("stream_er_agents"):
        return "agents"
    if module == "stream_er.methods.ensemble.scoring":  # a part of the classifier
        return "matching"
    if module.startswith("stream_er.methods"):  # training chooses them, and they use its dataset
        return "training"
    return None if module in ("stream_er", "stream_er.__main__") else module.split(".")[1]


def test_packages_import_only_those_before_them():
    upward = [
        f"{module} imports {imported}"
        for module, tree in MODULES.items()
        for imported in set(imported_by(ast.walk(tree)))
        if layer(module) and layer(imported)
        if ORDER.index(layer(imported)) > ORDER.index(layer(module))
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: set(imported_by(tree.body)) for module, tree in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_no_class_name_is_used_twice():
    homes = defaultdict(list)
    for module, tree in MODULES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
