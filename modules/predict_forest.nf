process PREDICT_FOREST {
    tag "${meta.id}"
    label 'single'
    container { runtime.image }
    publishDir params.outdir, mode: 'copy'

    input:
    tuple val(meta), path(features)
    path reference
    path model, stageAs: 'model/*'
    val calling
    val runtime

    output:
    tuple val(meta), path('calls/*.vcf.gz'), emit: vcf
    path 'calls/*.{bed,fa,tbi,csi}', emit: others

    script:
    """
    predict_forest.py ${reference} ${features} model --threads ${task.cpus} ${calling.options}
    """
}
