include { quote } from '../subworkflows/shell'

process SCAN_ALIGNMENTS {
    tag "${meta.id}"
    label 'medium'
    container { runtime.image }

    input:
    tuple val(meta), path(alignments, stageAs: 'lane?/*'), val(ploidy)
    path reference
    val calling
    val runtime

    output:
    tuple val(meta), path('evidence')

    script:
    """
    scan_alignments.py ${reference} --sample=${quote(meta.id)} --ploidy=${quote(ploidy)} --threads ${task.cpus} \\
        --method ${calling.method} ${calling.options}
    """
}
