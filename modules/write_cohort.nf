process WRITE_COHORT {
    label 'single'
    container { runtime.image }

    input:
    path counts, stageAs: 'counts?'
    path sites
    path classes
    path taxonomy
    val runtime

    output:
    path 'cohort'

    script:
    """
    write_cohort.py ${counts} --sites ${sites} --taxonomy ${taxonomy} \\
        ${classes ? "--classes ${classes}/classification.tsv" : ''} --output cohort ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir cohort && touch cohort/cohort.vcf.gz cohort/cohort.vcf.gz.tbi
    """
}
