include { quote } from '../subworkflows/shell'

process PREDICT_FOREST {
    tag "${meta.id}"
    label 'single'
    container { runtime.image }

    input:
    tuple val(meta), path(features), path(evidence), val(ploidy)
    path reference
    path model, stageAs: 'model/*'
    val calling
    val runtime

    output:
    tuple val(meta), path('calls'), path('calls.parquet')

    script:
    """
    predict_forest.py ${reference} ${features} ${evidence} model --ploidy=${quote(ploidy)} --threads ${task.cpus} \\
        ${calling.options}
    """
}
