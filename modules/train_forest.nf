include { quote } from '../subworkflows/shell'

process TRAIN_FOREST {
    label 'medium'
    container { runtime.image }
    publishDir params.outdir, mode: 'copy'

    input:
    tuple path(features, stageAs: 'features?', arity: '1..*'), path(truths, stageAs: 'truth?/*', arity: '1..*')
    path base_model, stageAs: 'base_model/*'
    val settings
    val runtime

    output:
    path 'model'

    script:
    """
    train_forest.py base_model ${features} ${truths.collect { truth -> "--truth ${quote(truth.toString())}" }.join(' ')} \\
        --trees ${settings.trees} --holdout=${quote(settings.holdout)} --threads ${task.cpus}
    """
}
