include { quote ; repeated } from '../subworkflows/shell'

process TRAIN_FOREST {
    label 'medium'
    container { runtime.image }

    input:
    tuple path(features, stageAs: 'features?'), path(truths, stageAs: 'truth?/*')
    path base_model, stageAs: 'base_model/*'
    val settings
    val runtime

    output:
    path 'model'

    script:
    """
    train_forest.py ${features} ${repeated('--truth', truths)} --base-model base_model \\
        --trees ${settings.trees} --holdout=${quote(settings.holdout)} --output model --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir model && touch model/card.json model/forests.npz
    """
}
