process GATHER_FEATURES {
    tag "${meta.id}"
    label 'single'
    container { runtime.image }

    input:
    tuple val(meta), path(shards, stageAs: 'shard?'), path(evidence)
    path genome
    val runtime

    output:
    tuple val(meta), path('features')

    script:
    """
    gather_features.py ${shards} --evidence ${evidence} --genome ${genome}/reference.fa --output features ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir features && touch features/absences.parquet
    """
}
