include { withCode } from './runtime'
include { bySample } from './publish'
include { PREPARE_GENOME } from '../modules/prepare_genome'
include { ANNOTATE_GENOME } from '../modules/annotate_genome'
include { INDEX_REFERENCE } from '../modules/index_reference'
include { ALIGN_READS } from '../modules/align_reads'
include { SCAN_ALIGNMENTS } from '../modules/scan_alignments'
include { CHECK_SAMPLE } from '../modules/check_sample'
include { DERIVE_TRUTH } from '../modules/derive_truth'

// From reads or alignments to each sample's evidence, and from assemblies to truth.
workflow EVIDENCE {
    take:
    samples
    fasta
    te_sources
    given_index
    calling
    runtime

    main:
    // These steps take hours, so they depend on no library, and only on the code that they run.
    aligning = withCode(runtime, ['align', 'formats'])
    annotating = withCode(runtime, ['formats', 'library'])
    scanning = withCode(runtime, ['calling', 'evidence', 'formats', 'free', 'library', 'sample'])
    genome = PREPARE_GENOME(fasta, aligning).collect().map { folders -> folders[0] }
    tes = ANNOTATE_GENOME(genome, te_sources, annotating)
    reference = genome.combine(tes).collect()

    // The index is built only if some sample needs it.
    needed = samples.filter { sample -> sample.fastq || sample.assembly }.take(1).combine(genome).map { _sample, folder -> folder }
    index = (given_index ? needed.map { _folder -> given_index } : INDEX_REFERENCE(needed, aligning)).collect()
    unaligned = samples.filter { sample -> sample.fastq }
    lanes = unaligned.map { sample -> [[id: sample.id], sample.fastq.collect { lane -> lane.size() }, sample.fastq.collectMany { lane -> lane }] }
    aligned = ALIGN_READS(lanes, index, aligning)
    alignments = unaligned
        .map { sample -> [[id: sample.id], sample.bam] }
        .join(aligned)
        .map { meta, bams, bam, _csi -> [meta, bams + [bam]] }
        .mix(samples.filter { sample -> !sample.fastq }.map { sample -> [[id: sample.id], sample.bam] })
    ploidies = samples.map { sample -> [[id: sample.id], sample.ploidy] }
    evidence = SCAN_ALIGNMENTS(alignments.join(ploidies), genome, calling, scanning)
    remarks = CHECK_SAMPLE(evidence, reference, runtime)
    remarks.subscribe { meta, json -> new groovy.json.JsonSlurper().parseText(json.text).each { remark -> log.warn("${meta.id}: ${remark}") } }
    derived = DERIVE_TRUTH(samples.filter { sample -> sample.assembly }.map { sample -> [[id: sample.id], sample.assembly] }, index, reference, runtime)

    published = bySample(aligned.map { meta, bam, csi -> [meta, [bam, csi]] }, 'alignments').mix(
        tes.map { folder -> [folder.resolve('tes.bed'), 'reference_tes.bed'] },
        index.filter { _folders -> !given_index }.map { folders -> [folders[0], 'aligner_index'] },
        derived.map { meta, truth -> [truth, "truth/${meta.id}.tsv"] }
    )

    emit:
    genome
    reference
    alignments
    evidence
    remarks
    derived
    published
}
