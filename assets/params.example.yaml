# nextflow run . -profile docker -params-file params.yaml
input: samples.csv
fasta: genome.fa.gz
te_library: consensus.fa
outdir: results
