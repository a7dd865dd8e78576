include { quote } from '../subworkflows/shell'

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
    align_reads.py ${index} ${files_per_lane.join(' ')} --sample=${quote(meta.id)} --threads ${task.cpus}
    """
}
