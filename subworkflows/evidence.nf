include { withCode } from './runtime'
include { bySample } from './publish'
include { PREPARE_REFERENCE } from '../modules/prepare_reference'
include { INDEX_REFERENCE } from '../modules/index_reference'
include { ALIGN_READS } from '../modules/align_reads'
include { SCAN_ALIGNMENTS } from '../modules/scan_alignments'
include { DERIVE_TRUTH } from '../modules/derive_truth'

// From reads or alignments to each sample's evidence, and from assemblies to truth.
workflow EVIDENCE {
    take:
    samples
    sources
    given_index
    calling
    runtime

    main:
    // Alignment takes hours, so a change to the caller does not repeat it.
    after_scanning = ['alleles', 'classify', 'cohort', 'genotyping', 'ltr', 'networks', 'report', 'simulate']
    before_calling = withCode(runtime, after_scanning + ['calling', 'evidence', 'free', 'sample'])
    reference = PREPARE_REFERENCE(sources, before_calling).collect().map { folders -> folders[0] }

    // The index is built only if some sample needs it.
    needed = samples.filter { sample -> sample.fastq || sample.assembly }.take(1).combine(reference).map { _sample, folder -> folder }
    index = (given_index ? needed.map { _folder -> given_index } : INDEX_REFERENCE(needed, before_calling)).collect()
    unaligned = samples.filter { sample -> sample.fastq }
    lanes = unaligned.map { sample -> [[id: sample.id], sample.fastq.collect { lane -> lane.size() }, sample.fastq.collectMany { lane -> lane }] }
    aligned = ALIGN_READS(lanes, index, before_calling)
    alignments = unaligned
        .map { sample -> [[id: sample.id], sample.bam] }
        .join(aligned)
        .map { meta, bams, bam, _csi -> [meta, bams + [bam]] }
        .mix(samples.filter { sample -> !sample.fastq }.map { sample -> [[id: sample.id], sample.bam] })
    ploidies = samples.map { sample -> [[id: sample.id], sample.ploidy] }
    evidence = SCAN_ALIGNMENTS(alignments.join(ploidies), reference, calling, withCode(runtime, after_scanning))
    derived = DERIVE_TRUTH(samples.filter { sample -> sample.assembly }.map { sample -> [[id: sample.id], sample.assembly] }, index, reference, runtime)

    published = bySample(aligned.map { meta, bam, csi -> [meta, [bam, csi]] }, 'alignments').mix(
        reference.map { folder -> [folder.resolve('tes.bed'), 'reference_tes.bed'] },
        index.filter { _folders -> !given_index }.map { folders -> [folders[0], 'aligner_index'] },
        derived.map { meta, truth -> [truth, "truth/${meta.id}.tsv"] }
    )

    emit:
    reference
    alignments
    evidence
    derived
    published
}
