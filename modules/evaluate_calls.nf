process EVALUATE_CALLS {
    tag "${meta.id}"
    label 'single'
    container { runtime.image }

    input:
    tuple val(meta), path(calls), path(truth, stageAs: 'truth/*')
    val runtime

    output:
    tuple val(meta), path('sample.json')

    script:
    """
    evaluate_calls.py ${calls}/sample.vcf.gz ${truth} ${task.ext.args ?: ''} > sample.json
    """

    stub:
    """
    touch sample.json
    """
}
