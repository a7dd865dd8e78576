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
    write_cohort.py ${sites} ${taxonomy} ${classes ? "--classes ${classes}/classification.tsv" : ''}
    """
}
