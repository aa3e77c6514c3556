"""GraphML and GEXF. networkx rejects valid files for their namespace, edge directions or attribute types."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from xml.etree.ElementTree import Element, fromstring

from ..graph_builder import RawGraph, get_edge_weight, make_unique_names
from .errors import FormatError

_NUMERIC_TYPES = {"int": int, "integer": int, "long": int, "float": float, "double": float}


def read_graphml(content: bytes) -> RawGraph:
    root = fromstring(content)
    graph = _get_graph_element(root)
    if graph.find(".//{*}hyperedge") is not None:
        raise FormatError("it has hyperedges; save a graph whose edges have two endpoints")
    keys = {key.get("id"): key for key in root.iterfind("{*}key")}

    def get_attributes(element: Element) -> dict[str, Hashable]:
        attributes: dict[str, Hashable] = {}
        for data in element.iterfind("{*}data"):
            if len(data):
                if text := data.findtext("*/{*}NodeLabel"):  # yEd
                    attributes["label"] = text
            elif (key := keys.get(data.get("key"))) is not None:
                attributes[key.get("attr.name") or key.get("id", "")] = _parse_value(data.text, key.get("attr.type"))
        return attributes

    labels: dict[str, Hashable] = {}
    for node in graph.iterfind(".//{*}node"):
        attributes = get_attributes(node)
        labels[_get_required_attribute(node, "id")] = _choose_label(
            attributes.get("name"), attributes.get("label"), node.get("id")
        )
    edges = graph.findall(".//{*}edge")
    is_directed = graph.get("edgedefault") == "directed" or any(edge.get("directed") == "true" for edge in edges)
    result = _assemble_graph(
        "GraphML", labels, edges, [get_edge_weight(get_attributes(edge)) for edge in edges], is_directed
    )
    if graph.find(".//{*}graph") is not None:
        result.remarks.append("nested graphs were flattened, and each group is a node too")
    return result


def read_gexf(content: bytes) -> RawGraph:
    graph = _get_graph_element(fromstring(content))
    declarations = {
        (group.get("class"), attribute.get("id")): attribute
        for group in graph.iterfind("{*}attributes")
        if group.get("mode") != "dynamic"  # such an attribute has a value for each interval
        for attribute in group
    }

    def get_attributes(element: Element, element_class: str) -> dict[str, Hashable]:
        attributes: dict[str, Hashable] = {}
        for value in element.iterfind("{*}attvalues/{*}attvalue"):
            if (attribute := declarations.get((element_class, value.get("for")))) is not None:
                attributes[attribute.get("title", "")] = _parse_value(value.get("value"), attribute.get("type"))
            elif value.attrib.keys() == {"for", "value"}:  # Gephi does not declare "weight"
                attributes[value.attrib["for"]] = value.attrib["value"]
        return attributes | element.attrib

    labels: dict[str, Hashable] = {}
    for node in _iterate_gexf_nodes(graph):
        attributes = get_attributes(node, "node")
        labels[_get_required_attribute(node, "id")] = _choose_label(
            node.get("label"), attributes.get("name"), node.get("id")
        )
    edges = graph.findall(".//{*}edges/{*}edge")
    is_directed = any(edge.get("type", graph.get("defaultedgetype")) == "directed" for edge in edges)
    weights = [get_edge_weight(get_attributes(edge, "edge")) for edge in edges]
    return _assemble_graph("GEXF", labels, edges, weights, is_directed)


def _iterate_gexf_nodes(parent: Element) -> Iterator[Element]:
    """Yield the nodes below `parent` in post-order, as networkx does."""
    for node in parent.iterfind("{*}nodes/{*}node"):
        yield from _iterate_gexf_nodes(node)
        yield node


def _get_graph_element(root: Element) -> Element:
    graphs = root.findall("{*}graph")
    if len(graphs) != 1:
        raise FormatError(f"it has {len(graphs)} <graph> elements; save exactly one")
    return graphs[0]


def _get_required_attribute(element: Element, attribute: str) -> str:
    if attribute not in element.attrib:
        raise FormatError(f"an element <{element.tag.rpartition('}')[2]}> has no {attribute} attribute")
    return element.attrib[attribute]


def _parse_value(text: str | None, value_type: str | None) -> Hashable:
    if text is not None and value_type in _NUMERIC_TYPES:
        with suppress(ValueError):
            number: float = _NUMERIC_TYPES[value_type](text)
            return number
    return text


def _choose_label(*candidates: Hashable) -> Hashable:
    return next((label for label in candidates if label not in (None, "")), "")


def _assemble_graph(
    format: str,
    labels: Mapping[str, Hashable],
    edges: Sequence[Element],
    weights: Sequence[float | None],
    is_directed: bool,
) -> RawGraph:
    """Build a graph from `labels` and `edges`. Each undeclared endpoint is appended as a new node."""
    indices = {node: index for index, node in enumerate(labels)}
    endpoints = [
        indices.setdefault(_get_required_attribute(edge, attribute), len(indices))
        for edge in edges
        for attribute in ("source", "target")
    ]
    names = make_unique_names({node: labels.get(node, node) for node in indices})
    dropped = ["direction"] * is_directed + ["weights"] * any(weight is not None for weight in weights)
    return RawGraph(names, endpoints, format, [1 if weight is None else weight for weight in weights], dropped)
