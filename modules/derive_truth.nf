process DERIVE_TRUTH {
    tag "${meta.id}"
    label 'align'
    container { runtime.image }

    input:
    tuple val(meta), path(assembly, stageAs: 'assembly/*')
    path index, stageAs: 'index'
    tuple path(genome), path(tes)
    val runtime

    output:
    tuple val(meta), path('truth.tsv')

    script:
    """
    derive_truth.py ${assembly} --index ${index} --genome ${genome}/reference.fa --tes ${tes} \\
        --output truth.tsv --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch truth.tsv
    """
}
