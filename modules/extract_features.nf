process EXTRACT_FEATURES {
    tag "${meta.id}"
    label 'medium'
    container { runtime.image }
    publishDir "${params.outdir}/features", mode: 'copy', saveAs: { _name -> meta.id }

    input:
    tuple val(meta), path(evidence), path(candidates)
    path reference
    val runtime

    output:
    tuple val(meta), path('features')

    script:
    """
    extract_features.py ${reference} ${evidence} ${candidates} --threads ${task.cpus}
    """
}
