include { allOrNothing } from './gather'
include { FEATURES } from './features'
include { REPORT } from './publish'
include { MIX_SAMPLES } from '../modules/mix_samples'
include { TRAIN_FOREST } from '../modules/train_forest'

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

// The mode train_caller.
workflow TRAIN {
    take:
    samples
    scanned
    truths
    derived
    reference
    model
    calling
    options
    runtime

    main:
    depths = options.train_depths.toString().tokenize(', ').unique()
    lines = allOrNothing(scanned.join(derived), samples.filter { sample -> sample.assembly }, { row -> row[0].id })
    planned = lines.flatMap { rows -> mixtures(rows, depths) }
    mixed = MIX_SAMPLES(planned, reference, calling, runtime)
    evidence = scanned.map { meta, _bams, folder -> [meta, folder] }.mix(mixed.map { meta, folder, _truth -> [meta, folder] })
    features = FEATURES(evidence, reference, options.shards ?: 0, calling, runtime)
    labelled = allOrNothing(features.join(truths.mix(mixed.map { meta, _folder, truth -> [meta, truth] })), samples.mix(planned), { row -> row[0].id })
    trained = TRAIN_FOREST(labelled.map { rows -> rows.transpose().drop(1) }, model, [trees: options.trees, holdout: options.holdout_contigs ?: ''], runtime)
    REPORT(trained, 'model', options, runtime)
}
