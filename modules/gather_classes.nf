process GATHER_CLASSES {
    label 'single'
    container { runtime.image }

    input:
    path fasta, stageAs: 'input/*'
    path parts
    val runtime

    output:
    path 'classified'

    script:
    """
    gather_classes.py ${parts} --fasta ${fasta} --output classified ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir classified && touch classified/classification.tsv classified/classified.fa
    """
}
