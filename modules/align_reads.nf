include { quote } from '../subworkflows/shell'

process ALIGN_READS {
    tag "${meta.id}"
    label 'align'
    container { runtime.image }
    publishDir "${params.outdir}/alignments", mode: 'copy', saveAs: { name -> meta.id + name.substring('aligned'.size()) }

    input:
    tuple val(meta), path(fastq, stageAs: 'reads?/*')
    path index, stageAs: 'index'
    val runtime

    output:
    tuple val(meta), path('aligned.bam'), emit: bam
    path 'aligned.bam.csi', emit: index

    script:
    """
    align_reads.py ${index} ${fastq} --sample=${quote(meta.id)} --threads ${task.cpus}
    """
}
