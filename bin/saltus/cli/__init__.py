"""The command line. It parses and prints; each command imports what it needs when it runs."""

import ctypes
import dataclasses
import functools
import inspect
import logging
import os
import platform
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

from saltus.cli.failures import explain
from saltus.files import writing_in
from saltus.settings import FreeSettings
lazy from saltus.cli.commands import app

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3


def _tune_process() -> None:
    # Saltus does no large matrix algebra, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Threads come back from short calls into C often, and would each time wait 5 ms for the GIL.
    sys.setswitchinterval(0.0002)
    # glibc would give each batch's buffers back to the system, and fault the next ones in page by page.
    if platform.libc_ver()[0] == "glibc":
        for option, megabytes in ((M_MMAP_THRESHOLD, 32), (M_TRIM_THRESHOLD, 128), (M_TOP_PAD, 64)):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)


def run(app: Callable[[], Any]) -> None:
    _tune_process()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that scratch folders are removed
    try:
        app()
    except Exception as error:
        if not (failure := explain(error)):
            raise
        print(f"Error: {failure.message}", file=sys.stderr)
        sys.exit(failure.status)


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def with_free_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's `settings` parameter into one option for each of the free method's settings."""
    settings = dataclasses.fields(FreeSettings)

    @functools.wraps(command)
    def wrapper(**options: Any) -> None:
        command(settings=FreeSettings(**{setting.name: options.pop(setting.name) for setting in settings}), **options)

    declared = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "settings"]
    added = [
        inspect.Parameter(
            setting.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=typer.Option(setting.default, help=f"Free method: {setting.metadata['help']}"),
            annotation=setting.type,
        )
        for setting in settings
    ]
    wrapper.__signature__ = inspect.Signature([*declared, *added])  # type: ignore[attr-defined]
    return wrapper


def run_step(step: Callable[..., None]) -> None:
    """Run one function of `steps` as a command."""
    app = new_app()
    app.command()(step)
    run(writing_in(Path(), shown=Path())(app))


def main() -> None:
    run(app)
