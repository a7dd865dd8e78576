process BUILD_LTR_LIBRARY {
    label 'medium'
    container { runtime.image }

    input:
    path screened, stageAs: 'screened?.json.gz'
    val runtime

    output:
    path 'curated'

    script:
    """
    build_ltr_library.py ${screened} --threads ${task.cpus}
    """
}
