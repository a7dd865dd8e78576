process BUILD_LTR_LIBRARY {
    label 'medium'
    container { runtime.image }
    publishDir params.outdir, mode: 'copy', saveAs: { name -> name.tokenize('/')[-1] }

    input:
    path screened, stageAs: 'screened?.json.gz'
    val runtime

    output:
    path 'curated/*'

    script:
    """
    build_ltr_library.py ${screened} --threads ${task.cpus}
    """
}
