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
    classify_consensus.py ${part} --model model --outdir ${part.baseName} --threshold ${options.threshold} \\
        ${lineages ? '--lineages lineages' : ''} \\
        --device ${task.ext.device ?: 'cpu'} --threads ${task.cpus} ${options.attributions ? '--attributions' : ''}
    """
}
