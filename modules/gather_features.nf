process GATHER_FEATURES {
    tag "${meta.id}"
    label 'single'
    container { runtime.image }

    input:
    tuple val(meta), path(shards, stageAs: 'shard?'), path(evidence)
    path reference
    val runtime

    output:
    tuple val(meta), path('features')

    script:
    """
    gather_features.py ${reference} ${evidence}
    """
}
