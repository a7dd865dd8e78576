process CHECK_GENOMES {
    label 'single'
    container { runtime.image }

    input:
    path sheet, stageAs: 'input/*'
    val runtime

    output:
    path 'genomes.json'

    script:
    """
    check_genomes.py ${sheet}
    """
}
