# nextflow run . -profile slurm,apptainer -params-file params.yaml
input: samples.csv
fasta: genome.fa.gz
te_library: consensus.fa
outdir: results
queue: my-partition
cluster_options: --account=my-lab
