process INDEX_REFERENCE {
    label 'index'
    container { runtime.image }
    publishDir params.outdir, mode: 'copy', saveAs: { _name -> 'aligner_index' }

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
