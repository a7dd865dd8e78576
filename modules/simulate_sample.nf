process SIMULATE_SAMPLE {
    label 'single'
    container { runtime.image }

    input:
    val seed
    val runtime

    output:
    path 'simulated'

    script:
    """
    simulate_sample.py --seed ${seed} --samples 4 --insertions 40 --depth 20 --length 200000 \\
        --outdir simulated ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir simulated && cd simulated
    touch reference.fa library.fa reads_1.fq reads_2.fq truth.tsv
    printf 'sample,fastq_1,fastq_2,truth\\nsample1,reads_1.fq,reads_2.fq,truth.tsv\\n' > samples.csv
    """
}
