process CHECK_SAMPLESHEET {
    label 'single'
    container { runtime.image }

    input:
    path samplesheet, stageAs: 'input/*'
    val runtime

    output:
    path 'samples.json'

    script:
    """
    check_samplesheet.py ${samplesheet}
    """
}
