process PREPARE_REFERENCE {
    label 'medium'
    container { runtime.image }
    publishDir params.outdir, mode: 'copy', pattern: 'reference_tes.bed'

    input:
    tuple path(fasta, stageAs: 'genome/*'), path(library, stageAs: 'library/*'), path(annotation, stageAs: 'annotation/*')
    path index, stageAs: 'index'
    val runtime

    output:
    path 'reference', emit: reference
    path 'reference_tes.bed', emit: annotation

    script:
    """
    prepare_reference.py ${fasta} --threads ${task.cpus} ${library ? "--library ${library}" : ''} \\
        ${annotation ? "--annotation ${annotation}" : ''} ${index ? "--index ${index}" : ''}
    cp reference/tes.bed reference_tes.bed
    """
}
