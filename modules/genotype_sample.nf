include { quote } from '../subworkflows/shell'

process GENOTYPE_SAMPLE {
    tag "${meta.id}"
    label 'shard'
    container { runtime.image }

    input:
    tuple val(meta), path(evidence), path(remarks), val(ploidy), path(calls)
    path sites
    tuple path(genome), path(tes)
    val runtime

    output:
    tuple val(meta), path('counts.parquet'), path('sample.bam*', arity: '2')

    script:
    """
    genotype_sample.py ${evidence} --sites ${sites} --remarks ${remarks} ${calls ? "--calls ${calls}" : ''} \\
        --genome ${genome}/reference.fa --tes ${tes} --ploidy=${quote(ploidy)} \\
        --output counts.parquet --output-reads sample.bam --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch counts.parquet sample.bam sample.bam.bai
    """
}
