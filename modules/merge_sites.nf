process MERGE_SITES {
    label 'single'
    container { runtime.image }

    input:
    path calls, stageAs: 'calls?'
    path given, stageAs: 'given/*'
    tuple path(genome), path(tes)
    val runtime

    output:
    path 'sites'

    script:
    """
    merge_sites.py ${calls} ${given ? "--given ${given}" : ''} --genome ${genome}/reference.fa --tes ${tes} \\
        --output sites --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir sites
    """
}
