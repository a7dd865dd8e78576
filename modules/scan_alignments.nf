include { quote } from '../subworkflows/shell'

process SCAN_ALIGNMENTS {
    tag "${meta.id}"
    label 'medium'
    container { runtime.image }

    input:
    tuple val(meta), path(alignments, stageAs: 'lane?/*'), val(ploidy)
    path genome
    val calling
    val runtime

    output:
    tuple val(meta), path('evidence')

    script:
    """
    scan_alignments.py ${alignments} --genome ${genome}/reference.fa --sample=${quote(meta.id)} \\
        --ploidy=${quote(ploidy)} ${calling.free ? '--free' : '--no-free'} ${calling.options} \\
        --output evidence --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir evidence
    """
}
