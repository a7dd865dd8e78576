include { quote } from '../subworkflows/shell'

process MIX_SAMPLES {
    tag "${meta.id}"
    label 'medium'
    container { runtime.image }

    input:
    tuple val(meta), val(depth), path(one, stageAs: 'one?/*'), path(other, stageAs: 'other?/*'), path(evidence, stageAs: 'line_evidence?'), path(truth, stageAs: 'line_truth?')
    path reference
    val calling
    val runtime

    output:
    tuple val(meta), path('evidence'), path('truth.tsv')

    script:
    """
    mix_samples.py ${reference} ${depth} --sample=${quote(meta.id)} --threads ${task.cpus} \\
        --method ${calling.method} ${calling.options}
    """
}
