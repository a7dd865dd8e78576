process DERIVE_TRUTH {
    tag "${meta.id}"
    label 'align'
    container { runtime.image }

    input:
    tuple val(meta), path(assembly, stageAs: 'assembly/*')
    path index, stageAs: 'index'
    path reference
    val runtime

    output:
    tuple val(meta), path('truth.tsv')

    script:
    """
    derive_truth.py ${assembly} ${index} ${reference} --threads ${task.cpus}
    """
}
