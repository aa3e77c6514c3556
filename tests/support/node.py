"""Runs JavaScript modules on Node.js."""

import json
import os
import shutil
import subprocess

import pytest

from support.paths import ROOT


def run_node(script_name, request):
    """Run a script in tests/support, which reads one JSON value from stdin and writes one to stdout."""
    if not (node := shutil.which("node")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Node.js on the PATH")
    command = [node, ROOT / "tests" / "support" / script_name]
    result = subprocess.run(command, input=json.dumps(request), capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr[-3000:]
    return json.loads(result.stdout)
