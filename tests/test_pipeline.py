"""The pipeline, run by real Nextflow."""

import csv
import json
import re
import shutil
from dataclasses import fields

import pyarrow.parquet as pq
import pysam
import pytest
from conftest import ROOT, aligned_sample, call, records, saltus
from handmade import labelled_families, ltr_element, random_dna, sequence, with_events
from launch import ODD_NAME, consensus_file, inputs, nextflow, submitted

from saltus.formats.truth import read_truth
from saltus.settings import FreeSettings
from saltus.simulate.sample import Design

FEATURE_FILES = [f"{name}.parquet" for name in ("absences", "insertions", "transpositions")]
PARSERS = ["nextflow", "nextflow-strict"]


def test_fastq_bam_and_lanes_give_the_calls_of_the_command_line(sample, called, tmp_path):
    data = tmp_path / "my data"
    data.mkdir()
    pysam.view(
        "-u",
        "-s",
        "0.5",
        "-o",
        str(data / "a.bam"),
        "-U",
        str(data / "b.bam"),
        str(sample / "reads.bam"),
        catch_stdout=False,
    )
    shutil.copy(sample / "reads.bam", data / "whole (it's).bam")
    with (data / "samples.csv").open("w") as out:
        csv.writer(out, delimiter=";").writerows(
            [
                ["Sample", "fastq_1", "fastq_2", "bam"],
                [ODD_NAME, sample / "reads_1.fq.gz", sample / "reads_2.fq.gz", ""],
                ["whole", "", "", "whole (it's).bam"],
                ["lanes", "", "", "a.bam"],
                ["lanes", "", "", "my data/b.bam"],
            ]
        )
    nextflow(tmp_path, *inputs(sample, data / "samples.csv"), "--shards", 2, launcher="nextflow-strict")
    results = tmp_path / "results"
    for name in (ODD_NAME, "whole", "lanes"):
        assert records(results / "calls" / f"{name}.vcf.gz") == records(called / "s1.vcf.gz")
    assert (results / "alignments" / f"{ODD_NAME}.bam.csi").exists()
    assert {len(set(row[9:])) for row in records(results / "cohort/cohort.vcf.gz")} == {1}
    assert sorted(path.name for path in (results / "features/whole").iterdir()) == FEATURE_FILES
    assert (results / "aligner_index/reference.mbw").exists()
    columns = pq.read_schema(results / "features/whole/insertions.parquet").names
    assert sum(bool(re.fullmatch(r"x_(all|family)_.*_(mean|sd|median|iqr)", name)) for name in columns) == 168


def test_train_caller_makes_a_model_that_calls(sample, tmp_path):
    rows = ["sample,bam,truth"]
    for seed in (21, 22):
        folder = tmp_path / str(seed)
        rows.append(f"t{seed},{folder}/reads.bam,{folder}/truth.tsv")
    training = aligned_sample(tmp_path / "21", Design(seed=21, length=900_000, insertions=120, unassembled=0.1))
    shutil.copytree(training, tmp_path / "22")
    (tmp_path / "samples.csv").write_text("\n".join(rows))
    options = ["--mode", "train_caller", "--trees", 40, "--holdout_contigs", "contig3"]
    nextflow(tmp_path, *inputs(training), *options, launcher="nextflow-strict")
    model = tmp_path / "results/model"
    card = json.loads((model / "card.json").read_text())
    truth = [row.split("\t") for row in (training / "truth.tsv").read_text().splitlines()]
    held_out = sum(row[0] == "contig3" and row[3] in ("planted", "nested", "restored") for row in truth)
    assert card["held_out_contigs"] == ["contig3"]
    assert card["results"]["insertions"]["held_out"]["events"] == 2 * held_out
    new, shipped = (card["results"]["insertions"][key]["f1"] for key in ("held_out", "base_model_held_out"))
    assert new > max(0.6, shipped - 0.2)  # on one contig, a single call is worth 0.02
    assert (tmp_path / "results/report.html").exists()
    assert "insertions\tall_discordant_iqr\t" in (model / "feature_importances.tsv").read_text()
    assert call(sample, tmp_path, "--model", model).returncode == 0
    assert 42 <= sum(row[4] == "<INS:ME>" and row[6] == "PASS" for row in records(tmp_path / "s1.vcf.gz")) <= 56


@pytest.mark.parametrize("launcher", PARSERS)
def test_help_lists_the_parameters_and_bad_ones_are_errors(tmp_path, launcher):
    defaults = re.search(r"params \{(.*?)\}", (ROOT / "nextflow.config").read_text(), re.S)[1]
    listed = re.findall(r"^  --(\w+)", nextflow(tmp_path, "--help", launcher=launcher), re.M)
    assert sorted(listed) == sorted(re.findall(r"(\w+) =", defaults))
    (tmp_path / "params.yaml").write_text("outdir:\nmy_own: 1\n")
    (tmp_path / "slip.config").write_text("params.te_libary = 'x'")
    output = nextflow(
        tmp_path,
        "-params-file",
        "params.yaml",
        "-c",
        "slip.config",
        "--reference",
        "x",
        "--mode",
        "fly",
        "--trees",
        "many",
        "--input",
        "no.csv",
        launcher=launcher,
        succeeds=False,
    )
    for problem in (
        "--reference is not",
        "--my_own is not",
        "--te_libary is not",
        "--outdir needs one value",
        "--mode must be",
        "--trees must be",
        "no.csv does not exist",
        "--fasta is required",
    ):
        assert problem in output


def test_all_bad_samples_are_named_before_any_work(sample, tmp_path):
    (tmp_path / "$(touch ran).bam").touch()
    (tmp_path / "samples.csv").write_text("sample,bam\ns,cut.bam\nt,$(touch ran).bam\nu,gone.bam\n")
    (tmp_path / "cut.bam").write_bytes((sample / "reads.bam").read_bytes()[:500_000])
    output = nextflow(tmp_path, *inputs(sample), succeeds=False)
    assert "gone.bam does not exist" in output and "ran).bam has one of $" in output
    assert f"{tmp_path}/cut.bam cannot be read" in output
    assert submitted(output) == ["CHECK_INPUTS", "LOCATE_FILES", "READ_SHEET", "WRITE_VERSIONS"]
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["pipeline_info"]


def test_without_a_library_the_free_method_runs_with_its_settings(sample, tmp_path):
    (tmp_path / "samples.csv").write_text(f"sample,bam\ns1,{sample}/reads.bam\n")
    (tmp_path / "more.config").write_text("process { withName: EXTRACT_FEATURES { ext.args = '--min-support 0.6' } }")
    options = ["--min_ratio", 4.5, "--joint", "false", "-c", "more.config"]
    nextflow(tmp_path, *inputs(sample)[:4], *options, launcher="nextflow-strict")
    call(sample, tmp_path, "--min-ratio", 4.5, "--min-support", 0.6, library=None)
    assert 'pysam: "0.' in (tmp_path / "results/pipeline_info/software_versions.yml").read_text()
    rows = records(tmp_path / "results/calls/s1.vcf.gz")
    assert rows == records(tmp_path / "s1.vcf.gz")
    assert {row[4] for row in rows} == {"<INS>"} and {"PASS", "LowRatio"} <= {row[6] for row in rows}
    assert (tmp_path / "results/calls/s1.insertions.fa").read_text() == (tmp_path / "s1.insertions.fa").read_text()


def test_the_manual_describes_each_parameter_as_the_schema_does():
    groups = json.loads((ROOT / "nextflow_schema.json").read_text())["$defs"].values()
    specs = {name: spec for group in groups for name, spec in group["properties"].items()}
    rows = re.findall(
        r"^\| `--(\w+)` \| (.*?)(?: One of .*)? \| (.*) \|$", (ROOT / "docs/parameters.md").read_text(), re.M
    )
    assert rows == [(name, spec["description"], str(spec.get("default", "")).lower()) for name, spec in specs.items()]


def test_the_schema_has_the_free_methods_settings():
    schema = json.loads((ROOT / "nextflow_schema.json").read_text())["$defs"]["free_method"]["properties"]
    assert {name: (spec["default"], (spec["minimum"], spec["maximum"])) for name, spec in schema.items()} == {
        setting.name: (setting.default, setting.metadata["range"]) for setting in fields(FreeSettings)
    }


def test_classifying_in_parts_gives_the_command_lines_result(tmp_path):
    output = nextflow(tmp_path, "--mode", "classify", "--te_library", consensus_file(tmp_path), "--part_bases", 3000)
    assert submitted(output).count("CLASSIFY_CONSENSUS") == 3
    saltus("classify", tmp_path / "in.fa", "--outdir", tmp_path / "whole")
    for name in ("classification.tsv", "classified.fa"):
        assert (tmp_path / "results" / name).read_text() == (tmp_path / "whole" / name).read_text()


@pytest.mark.slow
def test_a_classifier_that_the_pipeline_trains_classifies_in_it(tmp_path):
    library = ["--te_library", labelled_families(tmp_path / "in.fa", ["LTR/Gypsy", "Mine"], families=40)]
    nextflow(tmp_path, "--mode", "train_classifier", *library, "--epochs", 8, launcher="nextflow-strict")
    nextflow(tmp_path, "--mode", "classify", *library, "--model", "results/model", launcher="nextflow-strict")
    labels = re.findall(r"#(.*)", (tmp_path / "results/classified.fa").read_text())
    assert labels == ["LTR/Gypsy"] * 40 + ["Mine"] * 40
    # The model is an input, so it stays when the rest of its run leaves.
    assert (tmp_path / "results/model/network.npz").exists()
    assert {path.name for path in (tmp_path / "results/earlier_runs/1").iterdir()} == {"report.html", "run.json"}


def test_curating_genomes_apart_gives_the_command_lines_libraries(tmp_path):
    for name in ("Copia/Ale", "Gypsy/Reina"):
        (tmp_path / f"{name[6:]} 1.fa").write_text(f">e\n{ltr_element(name, 5500)[0]}\n>short\nACGT\n")
    (tmp_path / "genomes.csv").write_text(f"fasta,species\nReina 1.fa,{ODD_NAME}\nAle 1.fa,Zea mays\n")
    nextflow(tmp_path, "--mode", "curate_ltr", "--input", "genomes.csv", launcher="nextflow-strict")
    saltus("curate-ltr", "--sheet", tmp_path / "genomes.csv", "--outdir", tmp_path / "whole")
    for name in ("redundant.fa", "repeatmasker.fa", "rejected.tsv", "domains.gff3", "counts.tsv"):
        assert (tmp_path / "results" / name).read_text() == (tmp_path / "whole" / name).read_text()
    assert (tmp_path / "results/non_redundant.fa").read_text().count(">") == 2


def test_a_cohort_and_given_sites_are_genotyped_as_on_the_command_line(cohort, joint, tmp_path):
    arguments = inputs(cohort, cohort / "samples.csv")
    nextflow(tmp_path, *arguments, launcher="nextflow-strict")
    expected = records(joint / "cohort/cohort.vcf.gz")
    assert records(tmp_path / "results/cohort/cohort.vcf.gz") == expected
    assert json.loads((tmp_path / "results/run.json").read_text())["parameters"]["fasta"] == f"{cohort}/reference.fa"
    given = ["--sites", joint / "cohort/cohort.vcf.gz", "--outdir", "given", "-resume"]
    assert "SCAN_ALIGNMENTS" not in submitted(nextflow(tmp_path, *arguments, *given, launcher="nextflow-strict"))
    calls = [
        [[cell.partition(":")[0] for cell in row[9:]] for row in rows]
        for rows in (expected, records(tmp_path / "given/cohort/cohort.vcf.gz"))
    ]
    assert calls[0] == calls[1]


@pytest.mark.slow
def test_training_on_assemblies_mixes_lines_and_compares_with_the_shipped_model(tmp_path):
    dna = random_dna(seed=5)
    family, contigs = dna(1200), {name: dna(120_000) for name in ("one", "two")}
    (tmp_path / "reference.fa").write_text("".join(f">{name}\n{bases}\n" for name, bases in contigs.items()))
    (tmp_path / "library.fa").write_text(f">te#DNA/hAT\n{family}\n")
    places = {"a": range(6000, 115_000, 8000), "b": range(6000, 115_000, 12_000)}
    for line, own in places.items():
        genome = [with_events(bases, [(place, family) for place in own]) for bases in contigs.values()]
        (tmp_path / f"{line}.fa").write_text("".join(f">{n}\n{bases}\n" for n, bases in enumerate(genome)))
        (tmp_path / line).mkdir()
        # Chimeric pairs give the false candidates to learn from.
        chimeras = [
            [bases[at + n : at + n + 125], family[4 * n : 4 * n + 125]]
            for bases in contigs.values()
            for at in range(3000, 115_000, 4000)
            for n in (0, 40, 80)
        ]
        sequence(tmp_path / line, "A" * 100, ["".join(genome)], depth=16, extra_pairs=chimeras)
    rows = [f"{line},{line}/0.fq,{line}/1.fq,{line}.fa\n" for line in places]
    (tmp_path / "samples.csv").write_text("".join(["sample,fastq_1,fastq_2,assembly\n", *rows]))
    options = ["--mode", "train_caller", "--trees", 30, "--train_depths", "10,30", "--holdout_contigs", "two"]
    output = nextflow(tmp_path, *inputs(tmp_path), *options, "--method", "library")
    assert submitted(output).count("MIX_SAMPLES") == 2
    derived = [event for event in read_truth(tmp_path / "results/truth/a.tsv") if event.kind == "insertion"]
    assert [(round(event.start, -2), event.family) for event in derived] == [(at, "te") for at in places["a"]] * 2
    results = json.loads((tmp_path / "results/model/card.json").read_text())["results"]["insertions"]
    events = len(places["a"]) + len(places["b"]) + 2 * len({*places["a"], *places["b"]})
    for model in ("held_out", "base_model_held_out"):
        assert results[model]["events"] == events
        assert results[model]["f1"] > 0.9 and results[model]["genotypes_right"] > 0.85
