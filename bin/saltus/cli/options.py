"""Options that several commands have."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

Outdir = Annotated[Path, Option(help="Folder for the results.")]
Reference = Annotated[Path, Option(help="Reference genome, as FASTA.")]
Threads = Annotated[int, Option(min=1, help="Processor cores to use.")]
DEFAULT_THREADS = min(os.cpu_count() or 1, 4)
