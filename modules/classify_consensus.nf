process CLASSIFY_CONSENSUS {
    tag "${part.baseName}"
    label 'gpu'
    container { runtime.image }

    input:
    path part
    path model, stageAs: 'model/*'
    val options
    val runtime

    output:
    path "${part.baseName}"

    script:
    """
    classify_consensus.py ${part} --model model --outdir ${part.baseName} --threshold ${options.threshold} \\
        --device ${task.ext.device ?: 'cpu'} --threads ${task.cpus} ${options.attributions ? '--attributions' : ''}
    """
}
