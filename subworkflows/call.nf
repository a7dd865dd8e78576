include { freeOptions ; isSet } from './parameters'
include { INPUTS ; optionalFile } from './inputs'
include { FEATURES } from './features'
include { PREDICT_FOREST } from '../modules/predict_forest'
include { EVALUATE_CALLS } from '../modules/evaluate_calls'
include { TRAIN_FOREST } from '../modules/train_forest'

// The modes call and train_caller.
workflow CALL {
    take:
    options
    model
    runtime

    main:
    inputs = INPUTS(options + [demo: isSet(options.demo)], runtime)
    calling = [method: options.method ?: (options.te_library || isSet(options.demo) ? 'both' : 'free'), options: freeOptions(options)]
    prepared = FEATURES(inputs.samples, inputs.sources, optionalFile(options.aligner_index), calling, runtime)
    truths = inputs.samples.filter { _meta, _fastq, _bams, truth -> truth != [] }.map { meta, _fastq, _bams, truth -> [meta, truth] }

    if (options.mode == 'train_caller') {
        // A model must not be trained on just the samples that did not fail.
        labelled = prepared.features
            .join(truths)
            .toSortedList { row -> row[0].id }
            .map { rows -> [rows] }
            .combine(truths.count())
            .filter { rows, total -> total && rows.size() == total }
            .map { rows, _total -> rows.transpose().drop(1) }
        TRAIN_FOREST(labelled, model, [trees: options.trees, holdout: options.holdout_contigs ?: ''], runtime)
    }
    else {
        calls = PREDICT_FOREST(prepared.features, prepared.reference, model, calling, runtime).vcf
        EVALUATE_CALLS(calls.join(truths), runtime)
    }
}
