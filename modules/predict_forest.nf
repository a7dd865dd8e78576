process PREDICT_FOREST {
    tag "${meta.id}"
    label 'single'
    container { runtime.image }
    publishDir params.outdir, mode: 'copy'

    input:
    tuple val(meta), path(features)
    path model, stageAs: 'model/*'
    val runtime

    output:
    tuple val(meta), path('calls/*.vcf.gz'), emit: vcf
    path 'calls/*.{bed,tbi,csi}', emit: others

    script:
    """
    predict_forest.py ${features} model
    """
}
