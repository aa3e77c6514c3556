"""Tests that a table with an ambiguous format is rejected with a row preview and suggested read options."""

import pickle
import shlex
import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cooplab.batch.execution.sweep_loader import read_sweep
from cooplab.errors import CooplabError
from cooplab.models import DualProcessModel, read_network
from cooplab.networks.options import LAYOUTS, ReadOptions
from cooplab.networks.readers.errors import NetworkFileError
from cooplab.networks.readers.files import parse_network
from support.commands import get_output, run_command
from support.network_writers import create_edge_set

SURVEY = "pupil no.,age,best friend 1,best friend 2\n1,12,2,3\n2,11,3,NA\n3,12,4,0\n4,13,NA,NA\n5,12,NA,NA\n"
SURVEY_EDGES = create_edge_set(["12", "13", "23", "34"])


def get_rejection(text, name="n.csv", **options):
    with pytest.raises(NetworkFileError) as rejection:
        parse_network(text.encode(), name, ReadOptions(**options))
    return rejection.value


def get_first_suggestion(message):
    """Return the lines of `message` between the heading and the comment that describes the result."""
    return message.partition("Options that read it")[2].partition("\n")[2].partition("#")[0].strip()


def assert_is_survey(space):
    assert (len(space.names), create_edge_set(space.to_networkx().edges)) == (5, SURVEY_EDGES)


@pytest.fixture
def survey(working_directory):
    (working_directory / "survey.csv").write_text(SURVEY)
    return "survey.csv"


@pytest.mark.parametrize("command", [["network"], ["run", "dual-process", "--network"]], ids=["network", "run"])
def test_command_line_suggests_flags(survey, command):
    result = run_command(*command, survey)
    assert (result.returncode, result.stdout) == (1, "")
    assert "   3 | 2,11,3,NA\n" in result.stderr
    assert "network_" not in result.stderr
    output = get_output(*command, survey, *shlex.split(get_first_suggestion(result.stderr)))
    assert "5 nodes (1, 2, 3, 4, …) and 4 links" in output or "5, with 4 edges" in output


@pytest.mark.parametrize("call", ["read_network(survey, {})", "DualProcessModel(network=survey, {}).space"])
def test_python_api_error_suggests_keyword_arguments(survey, call):
    names = {"read_network": read_network, "DualProcessModel": DualProcessModel, "survey": survey}
    with pytest.raises(CooplabError) as rejection:
        eval(call.format(""), names)
    assert "--network" not in str(rejection.value)
    assert str(pickle.loads(pickle.dumps(rejection.value))) == str(rejection.value)
    assert_is_survey(eval(call.format(get_first_suggestion(str(rejection.value))), names))


def test_sweep_file_suggests_toml(survey, working_directory):
    definition = f'model = "dual-process"\n[fixed]\nnetwork = "{survey}"\n'
    (working_directory / "sweep.toml").write_text(definition)
    message = run_command("sweep", "sweep.toml", "--out", "out").stderr
    assert message.startswith("error: sweep.toml: cannot read survey.csv")
    suggestion = get_first_suggestion(message)
    assert tomllib.loads(suggestion)["network_header"] is True
    (working_directory / "sweep.toml").write_text(definition + suggestion)
    assert_is_survey(read_sweep("sweep.toml").points[0].parameters.network)


@pytest.mark.parametrize(
    ("text", "reason", "edges"),
    [
        ("giver,taker\nAnn,Bo\nBo,Cy\n", "could be a header or data", [("Ann", "Bo"), ("Bo", "Cy")]),
        ("giver,taker\n1,2\n2,3\n", "one node or two", ["12", "23"]),
        ("id,person,friend\n1,a,b\n2,b,c\n3,c,a\n", "table of nodes", ["ab", "bc", "ca"]),
        ("1 2 0.5\n2 3 0.1\n1 3 0\n", "among its 3 columns", ["12", "23"]),
        ("id,friend1,friend2\n1,2,3\n2,3,4\n3,1,\n4,,\n", "survey", ["12", "13", "23", "24"]),
        (",friend1,friend2\na,b,c\nb,c,d\nc,a,\n", "survey", ["ab", "ac", "bc", "bd"]),
        ("ego,alter,alter.1\na,b,c\nb,c,d\nc,a,\n", "survey", ["ab", "ac", "bc", "bd"]),
        ("name,best,other,room\na,b,c,R1\nb,c,NA,R1\nc,d,a,R2\nd,a,c,R2\n", "nodes", ["ab", "ac", "bc", "cd", "ad"]),
        ("ego,alter,relation\na,b,kin\na,c,NA\nb,c,work\n", "may mean no tie", ["ab", "bc"]),
        ("from,to,weight,tie\na,b,2,yes\na,c,1,no\nb,c,1,yes\n", "may mean no tie", ["ab", "bc"]),
        ("from,to,remark\na,b,old, close\nb,c,new\n", "more cells than the header", ["ab", "bc"]),
        ("name,age,a,b,c\na,9,0,1,0\nb,8,1,0,1\nc,9,0,1,0\n", "header or data", ["ab", "bc"]),
        ("id,q1,q2,q3\n1,2,3,-99\n2,1,-99,-99\n3,4,1,2\n4,3,,\n", "table of nodes", ["12", "13", "23", "34"]),
        ("from,to,knows\na,b,well\nb,c,barely\na,c,none\n", "may mean no tie", ["ab", "bc"]),
        ("a x p\nb y p\nb y q\n", "among its 3 columns", [("a x", "p"), ("b y", "p"), ("b y", "q")]),
        ("0,1,2,3\n1,0,1,0\n2,1,0,1\n3,0,1,0\n", "labels or data", ["01", "02", "03", "12", "23"]),
        ("0\n1 0\n0 1 0\n", "among its 3 columns", ["01", "12"]),
        ("1\t2\n2\t3\n3 4\n1\t4\n", "lacks the delimiter", ["12", "23", "34", "14"]),
        ("a>b\nb>c\nc>a\n", "single column", ["ab", "bc", "ca"]),
        ("a x b x {}\nb x c x {}\n", "names may contain spaces", [("a x", "b x"), ("b x", "c x")]),
        ("user,lesson\n1,7\n1,8\n2,7\n", "no known header identifies", ["17", "18", "27"]),
        ("UserID,TopicID\n1,1\n1,2\n", "one node or two", [("UserID 1", "TopicID 1"), ("UserID 1", "TopicID 2")]),
    ],
)
def test_first_suggestion_reads_the_table(text, reason, edges):
    error = get_rejection(text)
    assert reason in error.reason
    assert error.first_rows[0] == f" 1 | {text.splitlines()[0]}"
    space = parse_network(text.encode(), "n.csv", error.suggestions[0].options)
    assert create_edge_set(space.to_networkx().edges) == create_edge_set(edges)


@settings(max_examples=150)
@given(seed=st.integers(0, 2**32), attribute_count=st.integers(1, 5), has_index=st.booleans())
@example(seed=684, attribute_count=1, has_index=False)  # its groups are numbered like its nodes
def test_node_table_is_never_read_as_edges(seed, attribute_count, has_index):
    random = np.random.default_rng(seed)
    size = int(random.integers(3, 60))
    keys = [np.arange(size), np.arange(size) + 1, random.permutation(500)[:size], [f"p{i}" for i in range(size)]]
    attributes = {
        "Label": [f"Person {i}" for i in range(size)],
        "class": random.choice(["5A", "5B", "6A"], size),
        "group": random.integers(0, 4, size),
        "age": random.integers(9, 14, size),
        "club": random.choice(["chess", "choir"], size),
        "score": random.random(size).round(2),
        "is_girl": random.integers(0, 2, size),
        "start": random.integers(1990, 2000, size),
        "end": random.integers(1995, 2005, size),
    }
    columns = {str(random.choice(["Id", "name", "node", "code", "user_id"])): keys[random.integers(4)]}
    columns |= {str(name): attributes[name] for name in random.permutation(list(attributes))[:attribute_count]}
    assert get_rejection(pd.DataFrame(columns).to_csv(index=has_index)).first_rows


@pytest.mark.slow
@settings(max_examples=500)
@given(
    rows=st.lists(st.lists(st.sampled_from([*"0123ab#", "", "NA", "from", "to", "1.0", "{}"]), max_size=5), max_size=6),
    delimiter=st.sampled_from(", \t"),
    layout=st.sampled_from([None, None, None, *LAYOUTS]),
)
def test_every_suggestion_produces_the_described_graph(rows, delimiter, layout):
    data = "\n".join(map(delimiter.join, rows)).encode()
    try:
        assert parse_network(data, "n.csv", ReadOptions(layout)).topology.edge_count > 0
    except NetworkFileError as error:
        for suggestion in error.suggestions:
            assert parse_network(data, "n.csv", suggestion.options).notes[0] == f"n.csv: read as {suggestion.result}"
    except CooplabError as error:
        assert "is empty" in str(error)  # any other message would come from an unexpected exception


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("", {}, "empty"),
        ('from,to\na,b\n"b,c\nc,d\n', {}, "line 3 has an unbalanced quote"),
        ("from,to\na,b\nb,c\n", {"columns": "from,too"}, "did you mean 'to'"),
        ("from,to\na,b\nb,c\n", {"columns": "1,3"}, "no column '3'"),
        ("from,to\na,b\nb,c\n", {"columns": "1,1"}, "two different columns"),
        ("from,to\na,b\nb,c\n", {"layout": "matrix"}, "not a square matrix"),
        ("from,to\na,b\nb,c\n", {"delimiter": "tab"}, "single column"),
        (",a,b,Total\na,0,1,1\nb,1,0,1\nTotal,1,1,2\n", {}, "totals"),
        ("name,role,from,to\nAnn,chair,1999,2004\nBo,chair,2004,2010\nCy,clerk,2001,2004\n", {}, "table of nodes"),
        ("from,to\n1,2\n2,3\nTotal,2\n", {}, "line 4 (Total, 2) is not an edge"),
        ("Survey,2024\nAnn,Bo\nBo,Cy\n", {}, "header or data"),
        (",a,b,c\na,0,1,1\nb,1,0,1\nc,1,1,0\nTotal,2,2,2\n", {}, "totals"),
        (",a,b,c,d\na,0,1,1,0\nb,1,0,?,0\nc,1,1,0,1\nd,0,0,1,0\n", {}, "line 3 (b, 1, 0, ?, 0) has a matrix cell"),
        ("0.5,1.25\n0.75,2.5\n0.5,3.5\n", {}, "measurements"),
    ],
)
def test_rejection_message_reports_the_cause(text, options, reason):
    assert reason in get_rejection(text, **options).reason


@pytest.mark.parametrize(
    "options", [{"delimiter": "::"}, {"delimiter": '"'}, {"header": "no"}, {"layout": "matrix", "columns": "1,2"}]
)
def test_invalid_options_are_rejected(options):
    with pytest.raises(CooplabError, match=f"network_{list(options)[-1]}"):
        read_network("n.csv", **options)


def test_preview_rows_are_truncated_and_contain_no_control_characters():
    first_rows = get_rejection(f"a,b,\x1b[2J{'c' * 5000}\n" * 50).first_rows
    assert [(len(row), "\x1b" in row) for row in first_rows] == [(106, False)] * 5
