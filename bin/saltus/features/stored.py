"""Feature tables as a folder of Parquet files, one for each kind of candidate."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from saltus.errors import InputError
from saltus.features.tables import DETAILS, PREFIX, ContigPlaces, FeatureColumns, Features, FeatureTable
from saltus.formats.parquet import Description, arrow_of_columns, column_names, read_frame, write_frame
from saltus.formats.versions import current_name
from saltus.table import Table
from saltus.variant import Kind


@dataclass(frozen=True)
class StoredFeatures:
    """All that a folder of any release holds, by file. Training needs only the places and the features."""

    about: Description  # has the `sample` and its `contigs`
    frames: dict[str, pl.DataFrame]

    @staticmethod
    def of[Places: Table](tables: dict[Kind, FeatureTable[Places]], about: Description) -> StoredFeatures:
        columns = {
            kind: table.places.columns | table.details.columns | table.features.columns
            for kind, table in tables.items()
        }
        return StoredFeatures(about, {kind: pl.DataFrame(arrow_of_columns(columns[kind])) for kind in tables})

    @staticmethod
    def of_sample(features: Features) -> StoredFeatures:
        return StoredFeatures.of(features.tables, {"sample": features.sample, "contigs": features.contigs})

    @staticmethod
    def read(folder: Path) -> StoredFeatures:
        frames: dict[str, pl.DataFrame] = {}
        for path in sorted(folder.glob("*.parquet")):
            frame, about = read_frame(path)
            frames[path.stem] = frame.rename(
                {name: current_name(name, about["format_version"]) for name in frame.columns}
            )
        if not frames:
            raise InputError(f"{folder} holds no Parquet file. Give a folder that Saltus wrote.")
        return StoredFeatures(about, frames)

    def write(self, folder: Path) -> None:
        for name, frame in self.frames.items():
            write_frame(folder / f"{name}.parquet", frame, self.about)

    def as_sample(self) -> Features:
        return Features(self.about["sample"], self.about["contigs"], self.tables(ContigPlaces))

    def tables[Places: Table](self, places: type[Places]) -> dict[Kind, FeatureTable[Places]]:
        """Of a folder that this version wrote."""
        return {
            kind: FeatureTable(_declared(frame, places), _declared(frame, DETAILS[kind]), feature_columns(frame))
            for kind in Kind
            if (frame := self.frames.get(kind)) is not None
        }


def feature_columns(frame: pl.DataFrame) -> FeatureColumns:
    return FeatureColumns({column.name: column.to_numpy() for column in frame if column.name.startswith(PREFIX)})


def _declared[T: Table](frame: pl.DataFrame, declared: type[T]) -> T:
    return declared(*(frame[name].to_numpy() for name in column_names(declared)))
