process INDEX_REFERENCE {
    label 'index'
    container { runtime.image }

    input:
    path reference
    val runtime

    output:
    path 'index'

    script:
    """
    index_reference.py ${reference} --threads ${task.cpus}
    """
}
