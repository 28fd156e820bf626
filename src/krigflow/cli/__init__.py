"""The command line. Each command imports what it needs, so that help is instant."""

import sys

from krigflow.errors import KrigflowError


def main() -> None:
    from krigflow.cli.commands import app

    try:
        app()
    except KrigflowError as error:
        sys.exit(f"Error: {error}")
