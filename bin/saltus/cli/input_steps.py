"""The pipeline's steps that read its sheet and check its inputs. Only Nextflow can see the user's folders."""

import json
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from saltus.cli.steps import Named
from saltus.errors import InputError, Problems
from saltus.files import scratch
from saltus.formats.paths import Locator
lazy from saltus.formats.samplesheet import locate_samples, read_samplesheet
lazy from saltus.library.reference import Reference
lazy from saltus.ltr.candidates import read_genomes
lazy from saltus.sample import inputs

UNSTAGEABLE = set("${}\n")  # Nextflow escapes the other shell characters when it links a file into a task


class Mode(StrEnum):
    call = "call"
    train_caller = "train_caller"
    curate_ltr = "curate_ltr"


ModeOption = Annotated[Mode, Option()]
Origin = Annotated[str, Option(help="JSON: the sheet's own path, its folder and the launch folder.")]


def read_sheet(sheet: Path, mode: ModeOption, origin: Origin, output: Named) -> None:
    """Write each folder and name that Nextflow is to list, as `formats.paths.list_on_disk` would."""
    places: list[tuple[str, str]] = []

    def note(folder: str, name: str) -> list[str]:
        places.append((folder, name))
        return []

    _rows(sheet, mode, origin, note, Problems())
    output.write_text(json.dumps(places))


def locate_files(sheet: Path, mode: ModeOption, origin: Origin, listing: Named, output: Named) -> None:
    """Write the rows, and what is wrong with them. `listing` has each place of `read_sheet`, with its files."""
    listed = {(folder, name): files for folder, name, files in json.loads(listing.read_bytes())}

    def stageable_files(folder: str, name: str) -> list[str]:
        if any(UNSTAGEABLE & set(file) for file in listed[folder, name]):
            raise InputError(f"{name} has one of $ {{ }} in its path, which Nextflow passes to the shell. Rename it.")
        return listed[folder, name]

    problems = Problems()
    rows = _rows(sheet, mode, origin, stageable_files, problems)
    output.write_text(json.dumps({"rows": rows, "problems": problems.found}))


def _rows(
    sheet: Path, mode: Mode, origin: str, list_files: Callable[[str, str], list[str]], problems: Problems
) -> list[Any]:
    shown, sheet_folder, launch_folder = json.loads(origin)
    locator = Locator(shown, sheet_folder, launch_folder, list_files)
    if mode == Mode.curate_ltr:
        return [genome._asdict() for genome in read_genomes(sheet, locator, problems)]
    samples = read_samplesheet(sheet)
    for sample in samples:
        if mode == Mode.train_caller and not (sample["truth"] or sample["assembly"]):
            problems.found.append(
                f"{shown}: training needs a truth file or an assembly for {sample['id']}. Add such a column."
            )
    return locate_samples(samples, locator, str, problems)


def check_inputs(files: list[Path], manifest: Named) -> None:
    """The manifest names each file by its place among `files`, and has the problems found so far."""
    listed = json.loads(manifest.read_bytes())

    def with_files(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: with_files(item) for name, item in value.items()}
        if isinstance(value, list):
            return [with_files(item) for item in value]
        return files[value] if isinstance(value, int) else value

    try:
        with scratch(manifest.parent) as work, Problems() as problems:
            problems.found += listed["problems"]
            reference = Reference(work / "reference.fa", work)
            inputs.check_inputs(with_files(listed["shared"]), with_files(listed["samples"]), reference, problems)
    except InputError as error:
        message = str(error)
        for staged, given in reversed(list(zip(files, listed["paths"], strict=True))):
            message = message.replace(str(staged), given)
        raise InputError(message) from error
