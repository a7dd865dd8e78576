process PREPARE_REFERENCE {
    label 'medium'
    container { runtime.image }

    input:
    tuple path(fasta, stageAs: 'genome/*'), path(library, stageAs: 'library/*'), path(annotation, stageAs: 'annotation/*')
    val runtime

    output:
    path 'reference'

    script:
    """
    prepare_reference.py ${fasta} --threads ${task.cpus} ${library ? "--library ${library}" : ''} \\
        ${annotation ? "--annotation ${annotation}" : ''}
    """
}
