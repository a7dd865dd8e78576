process SIMULATE_SAMPLE {
    label 'single'
    container { runtime.image }

    input:
    val seed
    val runtime

    output:
    path 'simulated'

    script:
    """
    simulate_sample.py --seed ${seed} --samples 4 --insertions 40 --depth 20 --length 200000 --outdir simulated
    """
}
