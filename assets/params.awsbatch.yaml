# nextflow run . -profile awsbatch -work-dir s3://my-bucket/work -params-file params.yaml
input: s3://my-bucket/samples.csv
fasta: s3://my-bucket/genome.fa.gz
te_library: s3://my-bucket/consensus.fa
outdir: s3://my-bucket/results
queue: my-spot-queue
region: eu-west-1
registry: my-registry/my-lab
