#!/usr/bin/env nextflow

include { freeOptions ; helpText ; isSet ; parameterProblems } from './subworkflows/parameters'
include { prepareImage ; withCode } from './subworkflows/runtime'
include { INPUTS ; optionalFile } from './subworkflows/inputs'
include { FEATURES } from './subworkflows/features'
include { PREDICT_FOREST } from './modules/predict_forest'
include { EVALUATE_CALLS } from './modules/evaluate_calls'
include { TRAIN_FOREST } from './modules/train_forest'

workflow {
    if (isSet(params.help)) {
        println(helpText())
        return null
    }
    problems = parameterProblems(params)
    if (problems) {
        error(problems.join('\n'))
    }
    runtime = withCode(prepareImage(params.container), [])
    if (runtime.problem) {
        error(runtime.problem)
    }
    // The model's files, not its folder, so that -resume notices a new model.
    model_folder = optionalFile(params.model ?: "${projectDir}/assets/models/caller")
    model = ['card.json', 'forests.npz'].collect { name -> model_folder.resolve(name) }
    if (!model.every { path -> path.exists() }) {
        error("--model: ${model_folder} lacks card.json or forests.npz. Give the model folder of a train_caller run.")
    }

    inputs = INPUTS(params.subMap('mode', 'input', 'fasta', 'te_library', 'te_annotation') + [demo: isSet(params.demo)], runtime)
    calling = [method: params.method ?: (params.te_library || isSet(params.demo) ? 'both' : 'free'), options: freeOptions(params)]
    prepared = FEATURES(inputs.samples, inputs.sources, optionalFile(params.aligner_index), calling, runtime)
    features = prepared.features
    truths = inputs.samples.filter { _meta, _fastq, _bams, truth -> truth != [] }.map { meta, _fastq, _bams, truth -> [meta, truth] }

    if (params.mode == 'train_caller') {
        labelled = features
            .join(truths)
            .toSortedList { one, other -> one[0].id <=> other[0].id }
            .filter { rows -> rows }
            .map { rows -> rows.transpose().drop(1) }
        TRAIN_FOREST(labelled, model, [trees: params.trees, holdout: params.holdout_contigs ?: ''], runtime)
    }
    else {
        calls = PREDICT_FOREST(features, prepared.reference, model, calling, runtime).vcf
        EVALUATE_CALLS(calls.join(truths), runtime)
    }
}
