"""The steps from alignments to calls, joined for one machine."""

from dataclasses import dataclass
from pathlib import Path

from saltus.calling.forest import Forest, load_model, shipped_model
from saltus.errors import Problems
from saltus.evidence.check import check_lanes
from saltus.evidence.store import Evidence
from saltus.files import scratch, staged
from saltus.formats.annotation import read_annotation
from saltus.formats.fasta import prepare_reference
from saltus.formats.library import Entry, read_tes
from saltus.formats.ploidy import Ploidy
from saltus.sample.calls import call, write_calls
from saltus.sample.features import Features
from saltus.sample.link import collect_evidence
from saltus.sample.reference import Reference
from saltus.sample.shards import gather_shards, work_shard
from saltus.settings import FreeSettings, Method, choose_method
from saltus.table import Table


@dataclass(frozen=True)
class Job:
    """What all samples of a run share."""

    genome: Path
    library: Path | None = None
    annotation: Path | None = None
    method: Method | None = None
    model: Path | None = None
    settings: FreeSettings = FreeSettings()  # noqa: RUF009
    threads: int = 1

    @property
    def inputs(self) -> tuple[Path | None, ...]:
        return self.genome, self.library, self.annotation


class Caller:
    def __init__(self, job: Job, samples: list[tuple[list[Path], str | None, Ploidy]], workdir: Path) -> None:
        """Every input is checked before the annotation, which can take minutes."""
        self.job, self.workdir, self.reference = job, workdir, Reference(workdir / "reference")
        method = choose_method(job.method, job.library is not None)
        self.free = None if method == Method.library else job.settings
        self.reference.folder.mkdir()
        library: list[Entry] = []
        with Problems() as problems:
            with problems.noted():
                self.forests: dict[str, Forest] = load_model(job.model or shipped_model())
            with problems.noted():
                library = read_tes(job.library) if job.library and method != Method.free else []
            prepare_reference(job.genome, self.reference.genome)
            for lanes, name, ploidy in samples:
                with problems.noted():
                    ploidy.of(check_lanes(lanes, self.reference.genome, name)[1])
            if problems.found and job.annotation:
                read_annotation(job.annotation, self.reference.contigs, [])
        self.reference.annotate(library, job.annotation, job.threads)

    def scan(self, lanes: list[Path], sample: str | None, folder: Path) -> Evidence:
        folder.mkdir()
        return collect_evidence(lanes, self.reference.genome, sample, folder, self.job.threads, self.free)

    def features(self, evidence: Evidence) -> Features:
        return gather_shards(
            [work_shard(evidence, self.reference, self.free, self.job.threads)], evidence, self.reference.genome
        )

    def call(self, evidence: Evidence, ploidy: Ploidy, folder: Path) -> Table:
        features, job = self.features(evidence), self.job
        calls = call(features, self.forests, self.reference, ploidy, job.settings, self.workdir, job.threads)
        write_calls(features, calls, folder)
        return calls


def call_sample(job: Job, lanes: list[Path], sample: str | None, ploidy: Ploidy, outdir: Path) -> None:
    with scratch(outdir) as work, staged(outdir, (*lanes, *job.inputs)) as results:
        caller = Caller(job, [(lanes, sample, ploidy)], work)
        caller.call(caller.scan(lanes, sample, work / "evidence"), ploidy, results)
