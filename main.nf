#!/usr/bin/env nextflow

include { classifies ; helpText ; isSet ; parameterProblems ; settled } from './subworkflows/parameters'
include { prepareRuntime } from './subworkflows/runtime'
include { modelFiles } from './subworkflows/paths'
include { CALL } from './subworkflows/call'
include { CLASSIFY } from './subworkflows/classify'
include { CURATE } from './subworkflows/curate'
include { REPORT } from './subworkflows/report'

workflow {
    if (isSet(params.help)) {
        println(helpText())
        return null
    }
    given = params.collectEntries { name, value -> [name, value] }
    problems = parameterProblems(given)
    if (problems) {
        error(problems.join('\n'))
    }
    options = settled(given)
    model = modelFiles(classifies(options) ? 'classifier' : 'caller', options.model)
    if (!model.every { path -> path.exists() }) {
        error("--model: ${options.model} lacks ${model[0].name} or ${model[1].name}. Give a model that was trained for this mode.")
    }
    runtime = prepareRuntime(options, classifies(options) ? 'saltus-torch' : 'saltus')
    if (runtime.problem) {
        error(runtime.problem)
    }

    if (classifies(options)) {
        results = CLASSIFY(options, model, runtime)
    }
    else if (options.mode == 'curate_ltr') {
        results = CURATE(options, runtime)
    }
    else {
        results = CALL(options, model, runtime)
    }
    REPORT(results, [call: 'cohort', train_caller: 'model', train_classifier: 'model'][options.mode] ?: '', given, runtime)
}
