include { allOrNothing } from './gather'
include { MIX_SAMPLES } from '../modules/mix_samples'

// Each inbred line with the next, at every depth. A single line is only subsampled.
def mixtures(lines, depths) {
    def pairs = lines.size() > 2 ? [lines, lines.drop(1) + lines.take(1)].transpose() : [lines]
    return pairs.collectMany { pair ->
        depths.collect { depth ->
            def name = "${pair.collect { line -> line[0].id.take(80) }.join(' + ')} at ${depth}x".toString()
            [[id: name], depth, pair[0][1], pair.size() > 1 ? pair[1][1] : [], pair.collect { line -> line[2] }, pair.collect { line -> line[3] }]
        }
    }
}

// More training samples, from the lines that have assemblies. Each line is its alignments, evidence and truth.
workflow MIX {
    take:
    samples
    lines
    genome
    options
    runtime

    main:
    depths = options.train_depths.toString().tokenize(', ').unique()
    planned = allOrNothing(lines, samples.filter { sample -> sample.assembly }, { row -> row[0].id }).flatMap { rows -> mixtures(rows, depths) }
    mixed = MIX_SAMPLES(planned, genome, options.calling, runtime)
    evidence = mixed.map { meta, folder, _truth -> [meta, folder] }
    truths = mixed.map { meta, _folder, truth -> [meta, truth] }

    emit:
    planned
    evidence
    truths
}
