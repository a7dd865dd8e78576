include { freeOptions ; isSet } from './parameters'
include { INPUTS ; optionalFile } from './inputs'
include { publishBySample } from './publish'
include { EVIDENCE } from './evidence'
include { FEATURES } from './features'
include { COHORT } from './cohort'
include { TRAIN } from './train'
include { PREDICT_FOREST } from '../modules/predict_forest'
include { EVALUATE_CALLS } from '../modules/evaluate_calls'

// The modes call and train_caller.
workflow CALL {
    take:
    options
    model
    runtime

    main:
    inputs = INPUTS(options + [demo: isSet(options.demo)], runtime)
    calling = [method: options.method ?: (options.te_library || isSet(options.demo) ? 'both' : 'free'), options: freeOptions(options)]
    found = EVIDENCE(inputs.samples, inputs.sources, optionalFile(options.aligner_index), calling, runtime)
    truths = inputs.samples.filter { sample -> sample.truth }.map { sample -> [[id: sample.id], sample.truth[0]] }.mix(found.derived)

    if (options.mode == 'train_caller') {
        TRAIN(inputs.samples, found.alignments.join(found.evidence), truths, found.derived, found.reference, model, calling, options, runtime)
    }
    else if (options.sites) {
        COHORT(inputs.samples, inputs.samples.map { sample -> [[id: sample.id], []] }, found.evidence, found.reference, options, runtime)
    }
    else {
        features = FEATURES(found.evidence, found.reference, options.shards ?: 0, calling, runtime)
        called = PREDICT_FOREST(features.join(inputs.samples.map { sample -> [[id: sample.id], sample.ploidy] }), found.reference, model, calling, runtime)
        scores = EVALUATE_CALLS(called.map { meta, folder, _sites -> [meta, folder] }.join(truths), runtime)
        publishBySample(called.map { meta, folder, _sites -> [meta, folder.listFiles() as List] }, 'calls')
        publishBySample(scores.map { meta, json -> [meta, [json]] }, 'evaluation')
        if (isSet(options.joint)) {
            COHORT(inputs.samples, called.map { meta, _folder, sites -> [meta, sites] }, found.evidence, found.reference, options, runtime)
        }
    }
}
