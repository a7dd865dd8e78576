"""The steps from alignments to calls, joined for one machine."""

from dataclasses import dataclass
from pathlib import Path

from saltus.alleles.stored import Resolved
from saltus.calling.fit import check_sample
from saltus.calling.forest import Forest, load_model, shipped_model
from saltus.errors import Problems
from saltus.events.calls import call
from saltus.evidence.store import Evidence
from saltus.features.tables import Features
from saltus.files import new_folder, scratch, staged
from saltus.formats.library import read_tes
from saltus.formats.ploidy import Ploidy, parse_ploidy
from saltus.formats.samplesheet import SampleFiles
from saltus.library.reference import Reference
from saltus.sample.collect import collect_evidence
from saltus.sample.inputs import check_inputs
from saltus.sample.results import write_results
from saltus.sample.shards import gather_shards, work_shard
from saltus.settings import FreeSettings, Method, choose_method
from saltus.variant import Kind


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
    sites: Path | None = None  # to genotype, in place of finding them

    @property
    def inputs(self) -> tuple[Path | None, ...]:
        return self.genome, self.library, self.annotation, self.sites


class Caller:
    def __init__(
        self, job: Job, samples: list[SampleFiles[Path]], workdir: Path, problems: Problems | None = None
    ) -> None:
        """Every input is checked before the annotation, which can take minutes. `problems` has any found so far."""
        self.job, self.workdir, self.reference = (
            job,
            workdir,
            Reference(workdir / "reference.fa", new_folder(workdir / "tes")),
        )
        method = choose_method(job.method, job.library is not None)
        self.free = None if method == Method.library else job.settings
        library = None if method == Method.free else job.library
        with problems or Problems() as problems:
            with problems.noted():
                self.forests: dict[Kind, Forest] = load_model(job.model or shipped_model())
            shared = {"genome": job.genome, "library": library, "annotation": job.annotation, "sites": job.sites}
            check_inputs(shared, samples, self.reference, problems)
        self.reference.annotate(read_tes(library) if library else [], job.annotation, job.threads)

    def scan(self, lanes: list[Path], sample: str | None, folder: Path) -> Evidence:
        return collect_evidence(lanes, self.reference.genome, sample, new_folder(folder), self.job.threads, self.free)

    def features(self, evidence: Evidence) -> Features:
        return gather_shards(
            [work_shard(evidence, self.reference, self.free, self.job.threads)], evidence, self.reference.genome
        )

    def call(self, evidence: Evidence, ploidy: Ploidy, folder: Path) -> list[Resolved]:
        features, job, reference = self.features(evidence), self.job, self.reference
        calls = call(features, evidence, self.forests, reference, ploidy, job.settings, self.workdir, job.threads)
        write_results(calls, evidence, reference, ploidy, folder / features.sample, job.threads)
        return calls


def call_sample(job: Job, lanes: list[Path], sample: str | None, ploidy: str, outdir: Path) -> None:
    with scratch(outdir) as work, staged(outdir, (*lanes, *job.inputs)) as results:
        caller = Caller(job, [SampleFiles(id=sample, fastq=[], bam=lanes, truth=[], assembly=[], ploidy=ploidy)], work)
        evidence = caller.scan(lanes, sample, work / "evidence")
        check_sample(evidence, caller.reference)
        caller.call(evidence, parse_ploidy(ploidy), results)
