include { allOrNothing } from './gather'
include { optionalFile } from './paths'
include { bySample } from './publish'
include { INPUTS } from './inputs'
include { EVIDENCE } from './evidence'
include { FEATURES } from './features'
include { COHORT } from './cohort'
include { MIX } from './mix'
include { TRAIN_FOREST } from '../modules/train_forest'
include { PREDICT_FOREST } from '../modules/predict_forest'
include { EVALUATE_CALLS } from '../modules/evaluate_calls'

// The modes call and train_caller.
workflow CALL {
    take:
    options
    model
    runtime

    main:
    inputs = INPUTS(options, runtime)
    calling = options.calling
    found = EVIDENCE(inputs.samples, inputs.sources, optionalFile(options.aligner_index), calling, runtime)
    truths = inputs.samples.filter { sample -> sample.truth }.map { sample -> [[id: sample.id], sample.truth[0]] }.mix(found.derived)

    if (options.mode == 'train_caller') {
        mixed = MIX(inputs.samples, found.alignments.join(found.evidence).join(found.derived), found.reference, options, runtime)
        tables = FEATURES(found.evidence.mix(mixed.evidence), found.reference, options.shards ?: 0, calling, runtime)
        labelled = allOrNothing(tables.features.join(truths.mix(mixed.truths)), inputs.samples.mix(mixed.planned), { row -> row[0].id })
        results = TRAIN_FOREST(labelled.map { rows -> rows.transpose().drop(1) }, model, [trees: options.trees, holdout: options.holdout_contigs ?: ''], runtime)
        of_mode = tables.published
    }
    else if (options.sites) {
        cohort = COHORT(inputs.samples, inputs.samples.map { sample -> [[id: sample.id], []] }, found.evidence, found.reference, options, runtime)
        results = cohort.results
        of_mode = cohort.published
    }
    else {
        tables = FEATURES(found.evidence, found.reference, options.shards ?: 0, calling, runtime)
        called = PREDICT_FOREST(tables.features.join(found.evidence).join(inputs.samples.map { sample -> [[id: sample.id], sample.ploidy] }), found.reference, model, calling, runtime)
        scores = EVALUATE_CALLS(called.map { meta, folder, _sites -> [meta, folder] }.join(truths), runtime)
        calls = bySample(called.map { meta, folder, _sites -> [meta, folder.listFiles() as List] }, 'calls')
        evaluations = bySample(scores.map { meta, json -> [meta, [json]] }, 'evaluation')
        sites = called.map { meta, _folder, own -> [meta, own] }
        cohort = options.joint ? COHORT(inputs.samples, sites, found.evidence, found.reference, options, runtime) : [results: channel.empty(), published: channel.empty()]
        results = cohort.results
        of_mode = tables.published.mix(calls, evaluations, cohort.published)
    }
    published = inputs.published.mix(found.published, of_mode)
    listed = inputs.listed

    emit:
    results
    published
    listed
}
