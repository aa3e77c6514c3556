"""`cooplab`, and `python -m cooplab`."""

import sys


def main() -> None:
    try:
        from cooplab.cli.main import main as run_command

        run_command()
    except KeyboardInterrupt:  # raised while the libraries are being imported
        sys.exit(130)


if __name__ == "__main__":
    main()
