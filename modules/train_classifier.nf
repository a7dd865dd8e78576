process TRAIN_CLASSIFIER {
    label 'gpu'
    container { runtime.image }

    input:
    path fasta, stageAs: 'input/*'
    path labels, stageAs: 'labels/*'
    path taxonomy
    path base_model, stageAs: 'base_model/*'
    path checkpoint, stageAs: 'stopped.npz'
    val options
    val runtime

    output:
    path 'model'

    script:
    """
    ${checkpoint ? 'mkdir model && cp stopped.npz model/checkpoint.npz' : ''}
    train_classifier.py ${fasta} --outdir model --taxonomy ${taxonomy} ${labels ? "--labels ${labels}" : ''} \\
        --network ${options.network} --size ${options['size']} --split ${options['split']} \\
        ${options.epochs ? "--epochs ${options.epochs}" : ''} ${base_model ? '--fine-tune base_model' : ''} \\
        --device ${task.ext.device ?: 'cpu'} --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir model && touch model/card.json model/network.npz
    """
}
