process CHECK_SAMPLE {
    tag "${meta.id}"
    label 'single'
    container { runtime.image }

    input:
    tuple val(meta), path(evidence)
    tuple path(genome), path(tes)
    val runtime

    output:
    tuple val(meta), path('remarks.json')

    script:
    """
    check_sample.py ${evidence} --genome ${genome}/reference.fa --tes ${tes} --output remarks.json ${task.ext.args ?: ''}
    """

    stub:
    """
    echo '[]' > remarks.json
    """
}
