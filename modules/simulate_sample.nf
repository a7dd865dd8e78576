process SIMULATE_SAMPLE {
    label 'single'
    container { runtime.image }
    publishDir params.outdir, mode: 'copy'

    input:
    val seed
    val runtime

    output:
    path 'simulated'

    script:
    """
    simulate_sample.py --seed ${seed} --outdir simulated
    """
}
