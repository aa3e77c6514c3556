"""Graph formats: GML, GraphML, GEXF, Pajek, Matrix Market and UCINET DL."""

import io

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cooplab.errors import CooplabError
from cooplab.models import read_network
from cooplab.networks.options import ReadOptions
from cooplab.networks.readers.files import parse_network
from support.network_writers import create_edge_set

GEXF = """<gexf xmlns="http://www.gexf.net/1.3" xmlns:viz="http://www.gexf.net/1.3/viz" version="1.3">
<graph defaultedgetype="directed" mode="dynamic" timeformat="datetime">
<attributes class="node"><attribute id="0" title="born" type="biginteger"/></attributes>
<nodes><node id="0" label="a"><viz:size value="1,5"/><attvalues><attvalue for="0" value="?"/></attvalues></node>
<node id="1" label="b" start="2020-01-01T00:00"/><node id="2" label="c"/><node id="3" label="d"/></nodes>
<edges><edge source="0" target="1" type="undirected"/><edge source="1" target="2" type="mutual" weight="2.0"/>
<edge source="0" target="2" weight="0"/></edges></graph></gexf>"""
GRAPHML = """<graphml xmlns:y="http://www.yworks.com/xml/graphml">
<key id="k0" for="node" attr.name="position" attr.type="vector_float"/>
<key id="k1" for="node" yfiles.type="nodegraphics"/>
<key id="k2" for="edge" attr.name="weight" attr.type="double"/><graph edgedefault="directed">
<node id="a"><data key="k0">1, 2</data></node><node id="b"/><node id="c"/>
<node id="n3"><data key="k1"><y:ShapeNode><y:NodeLabel>d</y:NodeLabel></y:ShapeNode></data></node>
<edge source="a" target="b" directed="false"><data key="k2">NaN</data></edge><edge source="b" target="c"/>
<edge source="a" target="c"><data key="k2">0</data></edge></graph></graphml>"""


@pytest.mark.parametrize("format", ["gml", "graphml", "gexf", "pajek"])
def test_names_and_isolated_nodes_are_preserved(working_directory, format):
    graph = nx.relabel_nodes(nx.path_graph(4), dict(enumerate(["Ann Lee", "NA", "Zoë", "d"])))
    graph.add_node("isolated")
    getattr(nx, f"write_{format}")(graph, path := f"graph.{format.replace('pajek', 'net')}")
    actual = read_network(path).to_networkx()
    assert (list(actual), create_edge_set(actual.edges)) == (list(graph), create_edge_set(graph.edges))


@pytest.mark.parametrize("format", ["graphml", "gexf"])
@given(
    edges=st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.sampled_from([0.0, 0.5, 2.0])), max_size=25),
    graph_class=st.sampled_from([nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]),
)
def test_xml_readers_match_networkx(format, edges, graph_class):
    graph = graph_class()
    graph.add_weighted_edges_from([*edges, (10, 11, 1.0)])
    getattr(nx, f"write_{format}")(graph, buffer := io.BytesIO())
    expected = getattr(nx, f"read_{format}")(io.BytesIO(buffer.getvalue()))
    actual = parse_network(buffer.getvalue(), "graph.xml").to_networkx()
    ties = [(source, target) for source, target, weight in expected.edges(data="weight") if weight and source != target]
    assert (list(actual), create_edge_set(actual.edges)) == (list(expected), create_edge_set(ties))


@pytest.mark.parametrize(
    ("name", "text", "nodes", "edges"),
    [
        ("n.gexf", GEXF, "abcd", ["ab", "bc"]),
        ("n.graphml", GRAPHML, "abcd", ["ab", "bc"]),
        (
            "n.gml",
            "graph [\n node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] edge [ source 2 target 1 ]\n]",
            [1, 2],
            [(1, 2)],
        ),
        ("n.net", '% remark\r\n*Vertices 3\r\n1 "a"\r\n2 "b"\r\n3 "c"\r\n*Edgeslist\r\n1 2 3\r\n', "abc", ["ab", "ac"]),
        ("n.txt", "%%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n2 1\n3 2\n", "2134", ["12", "23"]),
        ("n.mtx", "4 4 3\n1 2 0.5\n2 3 1\n1 3 0\n", "1234", ["12", "23"]),
        ("n.txt", "% size\n4 4 2\n1 2\n2 3\n", "1234", ["12", "23"]),
        ("n.mtx", "1 2\n2 3\n", "123", ["12", "23"]),
        ("n.dl", "dl n=4\nformat = edgelist1\nlabels:\na, b, c, d\ndata:\n1 2\n2 3 4\n1 3 0\n", "abcd", ["ab", "bc"]),
        ("n.dl", "DL N = 3\nLABELS EMBEDDED\nDATA:\n a b c\na 0 1 0\nb 1 0 1\nc 0 1 0\n", "abc", ["ab", "bc"]),
        (
            "n.dl",
            "dl n=3 nm=2 format=lh\nlabels:\na b c\nmatrix labels:\nx y\ndata:\n0 1 0 0 0 0\n0 0 0 0 1 0",
            "abc",
            ["ab", "bc"],
        ),
        (
            "n.dl",
            "dl nr=2, nc=3\nrow labels:\na b\ncolumn labels:\nx y z\ndata:\n1 0 0\n1 1 0\n",
            "abxyz",
            ["ax", "bx", "by"],
        ),
        ("n.dl", "dl nr=2 nc=2 format=nodelist2\nlabels embedded:\ndata:\na x\nb x y\n", "abxy", ["ax", "bx", "by"]),
        ("n.sif", "a b\tbinds to\tc\td\ne\n", ["a b", "c", "d", "e"], [("a b", "c"), ("a b", "d")]),
    ],
)
def test_declared_nodes_and_edges_are_parsed(name, text, nodes, edges):
    graph = parse_network(text.encode(), name).to_networkx()
    assert (list(graph), create_edge_set(graph.edges)) == (list(nodes), create_edge_set(edges))


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("graph [ node [", "n.gml", "cannot read n.gml"),
        ("<graphml><graph>", "n.graphml", "cannot read n.graphml"),
        ("<graphml><graph/><graph/></graphml>", "n.graphml", "2 <graph> elements"),
        ("<graphml><graph><hyperedge/></graph></graphml>", "n.graphml", "hyperedges"),
        ('<graphml><graph><edge source="a"/></graph></graphml>', "n.graphml", "<edge> has no target"),
        ("*Vertices 2\n*Edges\n1 5\n", "n.net", "line 3"),
        ("*Vertices 999999999\n", "n.net", "over the limit"),
        ("dl n=999999999\ndata:\n", "n.dl", "over the limit"),
        ("dl n=3\ndata:\n0 1 0\n1 0 1\n", "n.dl", "fewer cells"),
        ("dl n=2\ndata:\n0 1 0\n1 0 1\n", "n.dl", "more cells"),
        ("dl n=2 format=edgelist1\ndata:\n1 3\n", "n.dl", "3 is not one of the 2 nodes"),
        ("dl n=2 format=blockmatrix\ndata:\n", "n.dl", "blockmatrix is not supported"),
        ("4 4 3\n1 2\n2 3\n", "n.mtx", "cannot read n.mtx"),
        ("PK\3\4", "n.xlsx", "save it as CSV"),
    ],
)
def test_malformed_files_are_rejected(text, name, message):
    with pytest.raises(CooplabError, match=message):
        parse_network(text.encode(), name)


def test_read_options_that_conflict_with_the_format_are_rejected():
    data = b"dl n=2\ndata:\n0 1\n1 0\n"
    assert parse_network(data, "n.dl", ReadOptions("matrix")).topology.edge_count == 1
    with pytest.raises(CooplabError, match="do not set layout"):
        parse_network(data, "n.dl", ReadOptions("edges"))
    with pytest.raises(CooplabError, match="do not set delimiter"):
        parse_network(GEXF.encode(), "n.gexf", ReadOptions(delimiter="tab"))
