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
    build_ltr_library.py ${screened} --output curated --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir curated && touch curated/non_redundant.fa
    """
}
