"""A graph in the DOT language, with the peers' names for its nodes, which tools that redraw it rely on."""

from berm.addresses import ProviderAddress
from berm.api.graph import Graph
from berm.engine.nodes import CloseNode, Node, ProviderNode, ResourceNode, VariableNode


def format_graph(graph: Graph, *, destroying: bool = False) -> str:
    names = {node: _quoted(f"[root] {_label(node)}{_suffix(node, destroying)}") for node in graph.waits}
    looping = set(zip(graph.cycle, graph.cycle[1:] + graph.cycle[:1], strict=True))
    awaited = {need for needs in graph.waits.values() for need in needs}
    nodes = {
        f'{name} [label = {_quoted(_label(node))}, shape = "{shape}"]'
        for node, name in names.items()
        if (shape := _shape(node))
    }
    edges = {
        f"{names[node]} -> {names[need]}" + ' [color = "red", penwidth = "2.0"]' * ((node, need) in looping)
        for node, needs in graph.waits.items()
        for need in needs
    }
    edges.update(f'"[root] root" -> {name}' for node, name in names.items() if node not in awaited)
    body = "".join(f"\t\t{line}\n" for line in (*sorted(nodes), *sorted(edges)))
    return f'digraph {{\n\tcompound = "true"\n\tnewrank = "true"\n\tsubgraph "root" {{\n{body}\t}}\n}}\n'


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _label(node: Node) -> str:
    if isinstance(node, ProviderNode):
        return str(ProviderAddress(node.source, node.local_name.alias, node.module.config.path))
    return node.call.address if isinstance(node, CloseNode) else node.address


def _is_root_variable(node: Node) -> bool:
    return isinstance(node, VariableNode) and not node.module.call


def _suffix(node: Node, destroying: bool) -> str:
    if isinstance(node, ProviderNode) or _is_root_variable(node):
        return ""
    return " (close)" if isinstance(node, CloseNode) else " (destroy)" if destroying else " (expand)"


def _shape(node: Node) -> str:
    if isinstance(node, ResourceNode):
        return "box"
    return "diamond" if isinstance(node, ProviderNode) else "note" if _is_root_variable(node) else ""
