include { quote ; repeated } from '../subworkflows/shell'

process SCREEN_LTR {
    tag "${genome.species}"
    label 'medium'
    container { runtime.image }

    input:
    tuple val(genome), path(fasta, stageAs: 'input/*')
    path model, stageAs: 'model/*'
    tuple path(profiles, stageAs: 'profiles/*'), path(labels, stageAs: 'labels/*'), path(class2, stageAs: 'class2/*')
    val runtime

    output:
    tuple val(genome), path('screened.json.gz')

    script:
    """
    screen_ltr.py ${fasta} --model model --species=${quote(genome.species)} \\
        --plant-family=${quote(genome.plant_family)} --source=${quote(genome.source)} \\
        ${repeated('--profiles', profiles)} ${repeated('--profile-labels', labels)} ${repeated('--class2-library', class2)} \\
        --output screened.json.gz --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch screened.json.gz
    """
}
