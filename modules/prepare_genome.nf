process PREPARE_GENOME {
    label 'single'
    container { runtime.image }

    input:
    path fasta, stageAs: 'input/*'
    val runtime

    output:
    path 'genome'

    script:
    """
    prepare_genome.py ${fasta} --output genome/reference.fa ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir genome && touch genome/reference.fa
    """
}
