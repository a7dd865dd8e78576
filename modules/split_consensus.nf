process SPLIT_CONSENSUS {
    label 'single'
    container { runtime.image }

    input:
    path fasta, stageAs: 'input/*'
    val bases
    val runtime

    output:
    path 'parts/*.fa', arity: '1..*'

    script:
    """
    split_consensus.py ${fasta} --bases ${bases} --output parts ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir parts && touch parts/part1.fa
    """
}
