process EXTRACT_FEATURES {
    tag "${meta.id} ${shard + 1}/${shards}"
    label 'shard'
    container { runtime.image }

    input:
    tuple val(meta), path(evidence), val(shard), val(shards)
    path reference
    val calling
    val runtime

    output:
    tuple val(meta), val(shard), val(shards), path('shard')

    script:
    """
    extract_features.py ${reference} ${evidence} --shard ${shard} --shards ${shards} --threads ${task.cpus} \\
        --method ${calling.method} ${calling.options}
    """
}
