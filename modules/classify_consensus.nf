process CLASSIFY_CONSENSUS {
    tag "${part.baseName}"
    label 'gpu'
    container { runtime.image }

    input:
    path part
    path model, stageAs: 'model/*'
    path lineages, stageAs: 'lineages/*'
    val options
    val runtime

    output:
    path "${part.baseName}"

    script:
    """
    classify_consensus.py ${part} --model model ${lineages ? '--lineages lineages' : ''} \\
        ${options.threshold != null ? "--threshold ${options.threshold}" : ''} ${options.of_cohort ? '--of-cohort' : ''} \\
        ${options.attributions ? '--attributions' : ''} --device ${task.ext.device ?: 'cpu'} \\
        --output ${part.baseName} --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir ${part.baseName} && touch ${part.baseName}/classification.tsv
    """
}
