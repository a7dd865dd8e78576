include { quote } from '../subworkflows/shell'

process PREDICT_FOREST {
    tag "${meta.id}"
    label 'single'
    container { runtime.image }

    input:
    tuple val(meta), path(features), path(evidence), val(ploidy)
    tuple path(genome), path(tes)
    path model, stageAs: 'model/*'
    val calling
    val runtime

    output:
    tuple val(meta), path('calls'), path('calls.parquet')

    script:
    """
    predict_forest.py ${features} --evidence ${evidence} --genome ${genome}/reference.fa --tes ${tes} --model model \\
        --ploidy=${quote(ploidy)} ${calling.options} --output calls/sample --output-alleles calls.parquet \\
        --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir calls && touch calls/sample.{vcf.gz,vcf.gz.tbi,bed,insertions.fa} calls.parquet
    """
}
