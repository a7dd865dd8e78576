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
    located
    shared
    model
    runtime
    torch_runtime

    main:
    inputs = INPUTS(located, shared, options.method ?: '', runtime)
    calling = options.calling
    found = EVIDENCE(inputs.samples, inputs.fasta, inputs.te_sources, optionalFile(options.aligner_index), calling, runtime)
    truths = inputs.samples.filter { sample -> sample.truth }.map { sample -> [[id: sample.id], sample.truth[0]] }.mix(found.derived)

    if (options.mode == 'train_caller') {
        mixed = MIX(inputs.samples, found.alignments.join(found.evidence).join(found.derived), found.genome, options, runtime)
        tables = FEATURES(found.evidence.mix(mixed.evidence), found.reference, options.shards ?: 0, calling, runtime)
        labelled = allOrNothing(tables.features.join(truths.mix(mixed.truths)), inputs.samples.mix(mixed.planned), { row -> row[0].id })
        results = TRAIN_FOREST(labelled.map { rows -> rows.transpose().drop(1) }, model, [trees: options.trees, holdout: options.holdout_contigs ?: ''], runtime)
        of_mode = tables.published
    }
    else if (options.sites) {
        cohort = COHORT(inputs.samples, inputs.samples.map { sample -> [[id: sample.id], []] }, found.evidence.join(found.remarks), found.reference, options, runtime, torch_runtime)
        results = cohort.results
        of_mode = cohort.published
    }
    else {
        tables = FEATURES(found.evidence, found.reference, options.shards ?: 0, calling, runtime)
        called = PREDICT_FOREST(tables.features.join(found.evidence).join(inputs.samples.map { sample -> [[id: sample.id], sample.ploidy] }), found.reference, model, calling, runtime)
        scores = EVALUATE_CALLS(called.map { meta, folder, _sites -> [meta, folder] }.join(truths), runtime)
        calls = bySample(called.map { meta, folder, _sites -> [meta, folder.listFiles() as List] }, 'calls')
        evaluations = bySample(scores.map { meta, json -> [meta, [json]] }, 'evaluation')
        sites = called.map { meta, _folder, alleles -> [meta, alleles] }
        cohort = options.joint ? COHORT(inputs.samples, sites, found.evidence.join(found.remarks), found.reference, options, runtime, torch_runtime) : [results: channel.empty(), published: channel.empty()]
        results = cohort.results
        of_mode = tables.published.mix(calls, evaluations, cohort.published)
    }
    published = found.published.mix(of_mode)
    listed = inputs.listed

    emit:
    results
    published
    listed
}
