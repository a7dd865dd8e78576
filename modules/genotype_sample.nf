include { quote } from '../subworkflows/shell'

process GENOTYPE_SAMPLE {
    tag "${meta.id}"
    label 'shard'
    container { runtime.image }

    input:
    tuple val(meta), path(evidence), val(ploidy), path(calls)
    path sites
    path reference
    val runtime

    output:
    tuple val(meta), path('counts.parquet'), path('sample.bam*')

    script:
    """
    genotype_sample.py ${reference} ${evidence} ${sites} --ploidy=${quote(ploidy)} --threads ${task.cpus} \\
        ${calls ? "--calls ${calls}" : ''}
    """
}
