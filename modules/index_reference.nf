process INDEX_REFERENCE {
    label 'index'
    container { runtime.image }

    input:
    path genome
    val runtime

    output:
    path 'index'

    script:
    """
    index_reference.py ${genome}/reference.fa --output index --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir index && touch index/reference.mbw
    """
}
