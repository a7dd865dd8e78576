include { withCode } from './runtime'
include { PREPARE_REFERENCE } from '../modules/prepare_reference'
include { INDEX_REFERENCE } from '../modules/index_reference'
include { ALIGN_READS } from '../modules/align_reads'
include { SCAN_ALIGNMENTS } from '../modules/scan_alignments'
include { DISCOVER_CANDIDATES } from '../modules/discover_candidates'
include { EXTRACT_FEATURES } from '../modules/extract_features'

// From reads or alignments to each sample's feature tables.
workflow FEATURES {
    take:
    samples
    sources
    given_index
    calling
    runtime

    main:
    // Alignment takes hours, so a change to the caller does not repeat it.
    before_calling = withCode(runtime, ['calling', 'classify', 'networks', 'evidence', 'free', 'sample', 'simulate'])
    used_sources = sources.map { fasta, library, annotation -> [fasta, calling.method == 'free' ? [] : library, annotation] }
    reference = PREPARE_REFERENCE(used_sources, given_index, before_calling).reference
    unaligned = samples.filter { _meta, fastq, _bams, _truth -> fastq }

    // The index is built only if some sample needs it, and a given one is used only once it has been checked.
    needed = unaligned.take(1).combine(reference).map { row -> row[-1] }
    index = (given_index ? needed.map { _folder -> given_index } : INDEX_REFERENCE(needed, before_calling)).collect()
    aligned = ALIGN_READS(unaligned.map { meta, fastq, _bams, _truth -> [meta, fastq] }, index, before_calling).bam

    alignments = unaligned
        .join(aligned)
        .map { meta, _fastq, bams, _truth, bam -> [meta, bams + [bam]] }
        .mix(samples.filter { _meta, fastq, _bams, _truth -> !fastq }.map { meta, _fastq, bams, _truth -> [meta, bams] })
    evidence = SCAN_ALIGNMENTS(alignments, reference, calling, runtime)
    candidates = DISCOVER_CANDIDATES(evidence, reference, calling, runtime)
    features = EXTRACT_FEATURES(evidence.join(candidates), reference, runtime)

    emit:
    features
    reference
}
