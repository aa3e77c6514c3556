"""Runs `cooplab` commands."""

import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

from cooplab.cli.main import main

COOPLAB = [sys.executable, "-m", "cooplab"]


def run_command(*arguments):
    """Run a command in this process, which avoids the start-up time of a subprocess."""
    stdout, stderr = io.StringIO(), io.StringIO()
    argv = ["cooplab", *map(str, arguments)]
    with mock.patch("sys.argv", argv), redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            main()
        except SystemExit as system_exit:
            status = system_exit.code or 0
    return subprocess.CompletedProcess(arguments, status, stdout.getvalue(), stderr.getvalue())


def get_output(*arguments):
    """Run a command, assert that it succeeds, and return its standard output."""
    result = run_command(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def get_error_line(*arguments):
    """Run a command, assert that it fails, and return its single error line."""
    result = run_command(*arguments)
    assert result.returncode != 0
    assert result.stdout == ""
    *log_lines, error_line = result.stderr.splitlines()
    assert error_line.startswith("error: ")
    assert not any(line.startswith(("error", " ", "Traceback")) for line in log_lines)
    return error_line
