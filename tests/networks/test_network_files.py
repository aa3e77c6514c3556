"""Tests that tables with an unambiguous format are parsed without options and reproduce the saved graph."""

import gzip
import io
import itertools
import json
import shutil
import tracemalloc
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cooplab.batch import load_results, run_sweep
from cooplab.errors import CooplabError
from cooplab.models import DualProcessModel, read_network
from cooplab.networks.options import LIMITS, Limits, ReadOptions
from cooplab.networks.readers.errors import NetworkFileError
from cooplab.networks.readers.files import parse_network
from support.commands import get_error_line, get_output
from support.network_writers import WRITERS, create_edge_set, create_random_graph, is_same_graph
from support.paths import TESTS

pytestmark = pytest.mark.usefixtures("shared_worker")

SAMPLES = TESTS / "networks" / "samples"
NO_TIE_VALUES = ["0", "0.0", "no", "No", "FALSE", "NA", "", "-", "nan", "null"]


def parse_text(text, name="network.csv", **options):
    return parse_network(text.encode() if isinstance(text, str) else text, name, ReadOptions(**options))


def parse_edges(text, name="network.csv", **options):
    return create_edge_set(parse_text(text, name, **options).to_networkx().edges)


def read_sample(name):
    """Read the sample file `name`; if it is rejected, retry with the first suggested options."""
    try:
        return read_network(SAMPLES / name), True
    except NetworkFileError as error:
        return read_network(SAMPLES / name, **error.suggestions[0].options.get_explicit_options()), False


@pytest.mark.parametrize("row", list(pd.read_csv(SAMPLES / "expected.csv").itertuples()), ids=lambda row: row.file)
def test_sample_file_parses_to_the_expected_graph(row):
    if row.outcome == "ask":
        with pytest.raises(NetworkFileError, match="table of nodes"):
            read_network(SAMPLES / row.file)
    else:
        space, is_automatic = read_sample(row.file)
        assert (space.topology.player_count, space.topology.edge_count) == (row.nodes, row.edges)
        assert is_automatic or row.outcome == "read or ask"


def test_node_and_edge_order_match_version_0_2():
    """The identity is a digest of the indexed edges. A different one would change the run of every seed."""
    expected = json.loads((SAMPLES / "identities-0.2.json").read_text())
    assert {name: read_sample(name)[0].identity for name in expected} == expected


@pytest.mark.parametrize("name", WRITERS)
def test_round_trip_preserves_the_graph_directly_or_with_suggested_options(tmp_path, name):
    writer = WRITERS[name]
    for seed in range(8):
        graph, path = create_random_graph(seed, writer.requires_indices), tmp_path / f"{seed}{writer.suffix}"
        writer.write(graph, path, np.random.default_rng(seed))
        try:
            space = read_network(path)
        except NetworkFileError as error:
            assert writer.may_need_options
            space = read_network(path, **error.suggestions[0].options.get_explicit_options())
        assert is_same_graph(space, graph)


NAME_SETS = st.sampled_from(
    [["1", "2", "3", "10", "007"], ["Zoë", "NA", "José", "null", "Ann"], ["Ann Lee", "Bo, Jr", "O'Neil", "NA", "d;e"]]
)


@settings(max_examples=400)
@given(
    names=NAME_SETS,
    delimiter=st.sampled_from([",", ";", "\t", "|", " ", "   ", ", "]),
    header=st.sampled_from([None, ["Source", "Target"], ["from", "to"], ["node1", "node2"]]),
    has_title=st.booleans(),
    has_weights=st.booleans(),
    is_quoted=st.booleans(),
    filler=st.sampled_from([[], [""], ["# a remark"], ['% a remark, with "a quote', " "]]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_edge_list_dialects_are_parsed(
    names, delimiter, header, has_title, has_weights, is_quoted, filler, newline, encoding
):
    edges = list(itertools.combinations(names, 2))[:8]
    is_quoted |= " " in names[0]
    rows = [[*header, "weight"][: 2 + has_weights]] if header else []
    rows += [[*edge, "0.5"][: 2 + has_weights] for edge in edges]
    lines = [delimiter.join(f'"{cell}"' if is_quoted else cell for cell in row) for row in rows]
    lines = [
        *["Friendships in class 4b"] * bool(has_title and header),
        *filler,
        *lines[:3],
        *filler,
        *lines[3:],
        *filler,
    ]
    name = "network.csv" if header or not has_weights else "network.edges"
    assert parse_edges(newline.join(lines).encode(encoding), name) == create_edge_set(edges)


@settings(max_examples=100)
@given(
    cells=st.lists(st.sampled_from([*NO_TIE_VALUES, "1", "2.5", "-1", "yes", "TRUE", "x"]), min_size=10, max_size=10),
    delimiter=st.sampled_from(",;\t"),
)
def test_edge_list_and_matrix_parse_absent_edges_identically(cells, delimiter):
    names = ["Ann", "Bo", "Cy", "Di", "Ed"]
    values = dict(zip(itertools.combinations(names, 2), cells, strict=True)) | {("Ann", "Bo"): "1"}
    edge_rows = [["ego", "alter", "tie"], *([*pair, value] for pair, value in values.items())]
    matrix_rows = [["", *names], *([row, *(values.get((row, column), "") for column in names)] for row in names)]
    for rows in edge_rows, matrix_rows:
        space = parse_text("\n".join(map(delimiter.join, rows)))
        assert space.names == tuple(names)
        expected = create_edge_set(pair for pair, value in values.items() if value not in NO_TIE_VALUES)
        assert create_edge_set(space.to_networkx().edges) == expected


@given(
    remarks=st.lists(st.text(' ,;\t"#%|\nab', max_size=12), min_size=4, max_size=4),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([0, 1, 2]),
)
@settings(max_examples=200)
def test_text_in_an_extra_column_does_not_affect_the_edges(remarks, delimiter, quoting):
    edges = [(1, 2), (2, 3), (3, 4), (1, 3)]
    frame = pd.DataFrame(edges, columns=["from", "to"]).assign(**{"free\ntext": remarks})
    expected = create_edge_set(map(str, edge) for edge in edges)
    assert parse_edges(frame.to_csv(index=False, sep=delimiter, quoting=quoting)) == expected


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("a b\nb c\nc a\n", ["ab", "bc", "ca"]),
        ("```csv\na,b\nb,c\nc,a\n```\n", ["ab", "bc", "ca"]),
        (",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n".replace("1", "\uff11"), ["ab", "bc"]),
        ("u v\nv w\nw u\n", ["uv", "vw", "wu"]),
        ("id,target,source\n9,a,b\n8,b,c\n", ["ab", "bc"]),
        ("#,source,target\n1,a,b\n2,b,c\n", ["ab", "bc"]),
        ("from_user,to_user,subject\na,b,Hello\nb,c,\n", ["ab", "bc"]),
        ("Gene A\tGene B\tscore\na\tb\t0.5\nb\tc\t0.9\n", ["ab", "bc"]),
        (",0,1\n0,5,6\n1,6,7\n2,7,8\n", ["56", "67", "78"]),
        ("0,1,1\n1,0,1\n1,1,0\n", ["01", "02", "12"]),
        (",i,j,k\ni,0,1,0\nj,1,0,1\nk,0,1,0\n", ["ij", "jk"]),
        ("name,a,b,c\na,0,1,0,new\nb,1,0,1\nc,0,1,0\n", ["ab", "bc"]),
        ("x,a,b,c\na,0\nb,1,0\nc,0,1,0\n", ["ab", "bc"]),
        ("Zoë,Ann\nAnn,Bo\nBo,Zoë".encode("cp1252"), [("Zoë", "Ann"), ("Ann", "Bo"), ("Bo", "Zoë")]),
        (",ego_id,friend_id\n0,a,b\n1,b,c\n", ["ab", "bc"]),
        ("1 2 {'weight': 3, 'kind': 'kin'}\n2 3 {}\n3 1 {'weight': 0}\n", ["12", "23"]),
        ("% sym positive\n1 2 4\n2 3 1\n", ["12", "23"]),
        ("# FromNodeId\tToNodeId\n1\t2\n2\t3\n", ["12", "23"]),
        ("2024-05-01,a,b\n2024-05-02,b,c\n", ["ab", "bc"]),
        ("0 1 2\n20 2 3\n40 2 3\n60 3 4\n", ["12", "23", "34"]),
        ("1 2 1082040961\n2 3 1082155839\n", ["12", "23"]),
        ("from,to\n1,2\n2,3\n3,NA\nfrom,to\n1,3\nExported on 1 May\n", ["12", "23", "13"]),
        ('from,to\n"Ann\nLee",b\nb,c\n', [("Ann\nLee", "b"), "bc"]),
    ],
)
def test_unambiguous_table_formats_are_detected(text, edges):
    assert parse_edges(text) == create_edge_set(edges)


@pytest.mark.parametrize(
    ("text", "edges", "note"),
    [
        ("Source,Target\n#rain,a\n#snow,a\nb,a\n", [("#rain", "a"), ("#snow", "a"), "ab"], "read 2 lines starting"),
        ("#a #b\n#b #c\n#c #a\n", [("#a", "#b"), ("#b", "#c"), ("#c", "#a")], "read 3 lines starting"),
        ("1,2\n#2,4\n2,3\n", ["12", "23"], "1 comment (#2,4)"),
        ("a,b\n#a,c\nb,c\n", ["ab", "bc"], "1 comment (#a,c)"),
        ("#my network\na b\nb c # new\n", ["ab", "bc"], "2 comments"),
    ],
)
def test_lines_that_start_with_a_hash_are_reported(text, edges, note):
    assert parse_edges(text) == create_edge_set(edges)
    assert note in " ".join(parse_text(text).notes)


@pytest.mark.parametrize(("delimiter", "character"), [("tab", "\t"), ("\\t", "\t"), ("bar", "|"), (":", ":")])
def test_delimiter_option_overrides_detection(delimiter, character):
    edges = [("a,x", "b,x"), ("b,x", "c,x"), ("c,x", "a,x")]
    assert parse_edges("\n".join(map(character.join, edges)), delimiter=delimiter) == create_edge_set(edges)


@pytest.mark.parametrize("variant", ["ANN", "Ann.", "\uff21nn"])
def test_similar_names_are_reported(variant):
    assert f"Ann and {variant} differ only by" in parse_text(f"from,to\nAnn,Bo\nBo,{variant}\n").notes[-1]


@pytest.mark.parametrize(
    ("text", "layout", "edges"),
    [
        ("id,p,q\n65,1,0\n49,1,1\n", "two-mode-matrix", [("65", "p"), ("49", "p"), ("49", "q")]),
        ("p,q\n5,0\n2,3\n", "two-mode-matrix", ["0p", "1p", "1q"]),
        ("Class 4b\na,b,c\nb,a\nc,a\n", "adjacency-list", ["ab", "ac"]),
    ],
)
def test_explicit_layouts_are_parsed(text, layout, edges):
    space = parse_text(text, layout=layout)
    assert (set(space.names), create_edge_set(space.to_networkx().edges)) == (
        set().union(*edges),
        create_edge_set(edges),
    )


def create_zip(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def test_zip_of_a_directory_is_read_by_its_member_name():
    members = {"data/": "", "data/.DS_Store": "\0", "data/net.sif": "a pp b c\n", "__MACOSX/data/._net.sif": "\0"}
    assert parse_edges(create_zip(members), "data.zip") == create_edge_set(["ab", "ac"])
    with pytest.raises(CooplabError, match=r"2 files \(nodes.csv, edges.csv\)"):
        parse_text(create_zip({"nodes.csv": "", "edges.csv": ""}), "data.zip")


def test_file_over_the_size_limit_is_rejected_before_reading(working_directory):
    with (working_directory / "huge.csv").open("wb") as file:
        file.truncate(LIMITS.max_megabytes * 2**20 + 1)
    with pytest.raises(CooplabError, match="over the limit of 256 MB"):
        read_network("huge.csv")


@pytest.mark.parametrize("name", ["n.csv.gz", "n.zip"])
def test_limit_applies_to_the_uncompressed_size(name):
    content = b"1,2\n" * 10**6
    data = gzip.compress(content) if name.endswith("gz") else create_zip({"n.csv": content})
    with pytest.raises(CooplabError, match="over the limit of 1 MB"):
        parse_network(data, name, limits=Limits(max_megabytes=1))


@pytest.mark.parametrize("filler", ["\n" * 500_000, ("1" + " " * 9000 + "2 #x\n") * 100], ids=["blank lines", "spaces"])
def test_whitespace_is_parsed_in_linear_time(filler):
    """A regular expression with quadratic complexity would run for hours on this input."""
    assert parse_edges(f"source target remark\n{filler}1 2\n2 3\n") == create_edge_set(["12", "23"])


def test_long_row_is_parsed_in_linear_memory():
    text = "\n".join(nx.generate_adjlist(nx.star_graph(20_000).to_directed()))
    tracemalloc.start()
    with pytest.raises(NetworkFileError) as rejection:
        parse_text(text)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert any("20,001 nodes" in suggestion.result for suggestion in rejection.value.suggestions)
    assert peak_bytes < 200 * len(text)


def test_image_file_is_detected_and_rejected():
    Image.new("RGB", (9, 9)).save(file := io.BytesIO(), "PNG")
    with pytest.raises(CooplabError, match="it is a picture"):
        parse_text(file.getvalue(), "network.png")


def test_every_interface_accepts_the_read_options(working_directory):
    (working_directory / "n.csv").write_text("1:a:b:x\n2:b:c:y\n3:c:A:x\n")
    output = get_output("network", "n.csv", "--columns", "2,3", "--no-network-header", "--delimiter", ":")
    assert all(words in output for words in ("columns 2 and 3", "4 nodes", "3 links", "case", "components: 1"))
    parameters = {"network": "n.csv", "network_columns": [2, 4], "network_header": False, "network_delimiter": ":"}
    model = DualProcessModel(**parameters)
    assert model.names == ("a", "x", "b", "y", "c")
    model.save(checkpoint := io.BytesIO())
    assert DualProcessModel.load(checkpoint).space.read_options == ReadOptions(None, "2,4", False, ":")
    assert run_sweep({"model": "dual-process", "fixed": parameters}, "out", workers=1)["players"].tolist() == [5]
    flags = "--network", "n.csv", "--network-columns", "2,4", "--no-network-header", "--network-delimiter", ":"
    assert "5, with 3 edges" in get_output("run", "dual-process", *flags)


def test_sweep_of_a_misparsed_file_loads_but_is_not_merged_with_the_correct_graph(working_directory):
    shutil.copytree(TESTS / "formats" / "misread-1", working_directory, dirs_exist_ok=True)
    assert (
        load_results("folder").table["players"][0] != read_network("numbered.csv", columns="2,3").topology.player_count
    )
    with (working_directory / "sweep.toml").open("a") as file:
        file.write('network_columns = "2,3"\n')
    assert "different sweep" in get_error_line("sweep", "sweep.toml", "--out", "folder")
