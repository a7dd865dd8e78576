include { quote ; repeated } from '../subworkflows/shell'

process MIX_SAMPLES {
    tag "${meta.id}"
    label 'medium'
    container { runtime.image }

    input:
    tuple val(meta), val(depth), path(one, stageAs: 'one?/*'), path(other, stageAs: 'other?/*'), path(evidence, stageAs: 'line_evidence?'), path(truth, stageAs: 'line_truth?')
    path genome
    val calling
    val runtime

    output:
    tuple val(meta), path('evidence'), path('truth.tsv')

    script:
    """
    mix_samples.py ${depth} ${repeated('--first-line', one)} ${repeated('--second-line', other)} \\
        ${repeated('--line-evidence', evidence)} ${repeated('--line-truth', truth)} \\
        --genome ${genome}/reference.fa --sample=${quote(meta.id)} ${calling.free ? '--free' : '--no-free'} ${calling.options} \\
        --output evidence --output-truth truth.tsv --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir evidence && touch truth.tsv
    """
}
