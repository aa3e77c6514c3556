"""The `cooplab` command. Large libraries are imported lazily, which keeps `--help` fast."""

import io
import logging
import sys
import warnings

import click

from ..errors import CooplabError, UnusedParameter
from ..networks.readers.errors import NetworkFileError
from .app import serve_dashboard
from .describe import print_methods
from .devices import print_devices
from .export import export_group
from .network import inspect_network
from .new import create_game_file
from .plot import plot_results
from .reproduce import reproduce_figures
from .run import run_group
from .sweep import run_sweep_file

EXIT_INTERRUPTED = 130


@click.group(
    commands=[
        serve_dashboard,
        run_group,
        create_game_file,
        run_sweep_file,
        plot_results,
        export_group,
        print_methods,
        inspect_network,
        reproduce_figures,
        print_devices,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="cooplab")
def cooplab() -> None:
    """A laboratory for how cooperation emerges among learning players."""


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(self.format(record), file=sys.stderr)  # resolved on each call, because a progress bar replaces it


def _print_warning(message: Warning | str, *details: object, **keywords: object) -> None:
    click.echo(str(message), err=True)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal or pipe can encode ΔQ
    logging.getLogger("cooplab").handlers = [_StderrHandler()]
    logging.getLogger("cooplab").propagate = False
    try:
        with warnings.catch_warnings(action="ignore", category=UnusedParameter):  # the commands print those as notes
            warnings.showwarning = _print_warning
            sys.exit(cooplab.main(prog_name="cooplab", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _exit_with_error(error.format_message(), 2)
    except NetworkFileError as error:
        click.echo(f"error: {error.translate_options('flags')}", err=True)
        sys.exit(1)
    except CooplabError as error:
        _exit_with_error(str(error), 1)
    except MemoryError:
        _exit_with_error("out of memory", 1)
    except click.Abort as error:  # click also converts EOFError to Abort
        if isinstance(error.__cause__, EOFError):
            raise error.__cause__ from None
        sys.exit(EXIT_INTERRUPTED)


def _exit_with_error(message: str, exit_status: int) -> None:
    click.echo(f"error: {' '.join(message.splitlines())}", err=True)
    sys.exit(exit_status)
