#!/usr/bin/env nextflow

include { classifies ; helpText ; isSet ; parameterProblems } from './subworkflows/parameters'
include { prepareRuntime } from './subworkflows/runtime'
include { modelFiles } from './subworkflows/inputs'
include { CALL } from './subworkflows/call'
include { CLASSIFY } from './subworkflows/classify'
include { CURATE } from './subworkflows/curate'

workflow {
    if (isSet(params.help)) {
        println(helpText())
        return null
    }
    options = params.collectEntries { name, value -> [name, value] }
    problems = parameterProblems(options)
    if (problems) {
        error(problems.join('\n'))
    }
    model = modelFiles(classifies(options) ? 'classifier' : 'caller', options.model)
    if (!model.every { path -> path.exists() }) {
        error("--model: ${options.model} lacks ${model[0].name} or ${model[1].name}. Give a model that was trained for this mode.")
    }
    runtime = prepareRuntime(options, classifies(options) ? 'saltus-torch' : 'saltus')
    if (runtime.problem) {
        error(runtime.problem)
    }

    if (classifies(options)) {
        CLASSIFY(options, model, runtime)
    }
    else if (options.mode == 'curate_ltr') {
        CURATE(options, runtime)
    }
    else {
        CALL(options, model, runtime)
    }
}
