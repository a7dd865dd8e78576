# nextflow run . -profile googlebatch -work-dir gs://my-bucket/work -params-file params.yaml
input: gs://my-bucket/samples.csv
fasta: gs://my-bucket/genome.fa.gz
te_library: gs://my-bucket/consensus.fa
outdir: gs://my-bucket/results
google_project: my-project
region: europe-west4
registry: my-registry/my-lab
