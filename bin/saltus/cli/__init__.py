"""The command line. It parses and prints; each command imports what it needs when it runs."""

import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

import typer

from saltus.errors import InputError


def run(app: Callable[[], Any]) -> None:
    # Saltus does no large matrix algebra, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that scratch folders are removed
    try:
        app()
    except InputError as error:
        sys.exit(f"Error: {error}")


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def run_step(step: Callable[..., None]) -> None:
    """Run one function of `steps` as a command."""
    app = new_app()
    app.command()(step)
    run(app)


def main() -> None:
    from saltus.cli.commands import app

    run(app)
