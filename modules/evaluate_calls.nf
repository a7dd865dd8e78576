process EVALUATE_CALLS {
    tag "${meta.id}"
    label 'single'
    container { runtime.image }
    publishDir "${params.outdir}/evaluation", mode: 'copy', saveAs: { _name -> "${meta.id}.json" }

    input:
    tuple val(meta), path(vcf, stageAs: 'calls.vcf.gz'), path(truth, stageAs: 'truth/*')
    val runtime

    output:
    path 'evaluation.json'

    script:
    """
    evaluate_calls.py ${vcf} ${truth} > evaluation.json
    """
}
