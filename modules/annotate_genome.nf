process ANNOTATE_GENOME {
    label 'medium'
    container { runtime.image }

    input:
    path genome
    tuple path(library, stageAs: 'library/*'), path(annotation, stageAs: 'annotation/*')
    val runtime

    output:
    path 'tes'

    script:
    """
    annotate_genome.py ${genome}/reference.fa ${library ? "--library ${library}" : ''} \\
        ${annotation ? "--annotation ${annotation}" : ''} --output tes --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir tes && touch tes/tes.bed
    """
}
