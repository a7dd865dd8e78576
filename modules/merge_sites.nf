process MERGE_SITES {
    label 'single'
    container { runtime.image }

    input:
    path calls, stageAs: 'calls?'
    path given, stageAs: 'given/*'
    path reference
    val runtime

    output:
    path 'sites'

    script:
    """
    merge_sites.py ${reference} --threads ${task.cpus} ${given ? "--given ${given}" : ''}
    """
}
