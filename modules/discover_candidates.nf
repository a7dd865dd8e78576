process DISCOVER_CANDIDATES {
    tag "${meta.id}"
    label 'medium'
    container { runtime.image }

    input:
    tuple val(meta), path(evidence)
    path reference
    val calling
    val runtime

    output:
    tuple val(meta), path('candidates')

    script:
    """
    discover_candidates.py ${reference} ${evidence} --threads ${task.cpus} \\
        --method ${calling.method} ${calling.options}
    """
}
