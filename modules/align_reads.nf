include { quote ; repeated } from '../subworkflows/shell'

process ALIGN_READS {
    tag "${meta.id}"
    label 'align'
    container { runtime.image }

    input:
    tuple val(meta), val(files_per_lane), path(fastq, stageAs: 'reads?/*')
    path index, stageAs: 'index'
    val runtime

    output:
    tuple val(meta), path('sample.bam'), path('sample.bam.csi')

    script:
    """
    align_reads.py ${fastq} ${repeated('--files-per-lane', files_per_lane)} --index ${index} \\
        --sample=${quote(meta.id)} --output sample.bam --threads ${task.cpus} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch sample.bam sample.bam.csi
    """
}
