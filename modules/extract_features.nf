process EXTRACT_FEATURES {
    tag "${meta.id} ${shard + 1}/${shards}"
    label 'shard'
    container { runtime.image }

    input:
    tuple val(meta), path(evidence), val(shard), val(shards)
    tuple path(genome), path(tes)
    val calling
    val runtime

    output:
    tuple val(meta), val(shard), val(shards), path('shard')

    script:
    """
    extract_features.py ${evidence} --genome ${genome}/reference.fa --tes ${tes} --shard ${shard} --shards ${shards} \\
        ${calling.free ? '--free' : '--no-free'} ${calling.options} --output shard --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir shard
    """
}
