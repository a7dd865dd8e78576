process GATHER_CLASSES {
    label 'single'
    container { runtime.image }
    publishDir params.outdir, mode: 'copy', saveAs: { name -> name.tokenize('/')[-1] }

    input:
    path fasta, stageAs: 'input/*'
    path parts
    val runtime

    output:
    path 'classified/*'

    script:
    """
    gather_classes.py ${fasta} ${parts}
    """
}
