#!/usr/bin/env nextflow

include { classifies ; helpText ; isSet ; parameterProblems } from './subworkflows/parameters'
include { prepareImage ; withCode } from './subworkflows/runtime'
include { optionalFile } from './subworkflows/inputs'
include { CALL } from './subworkflows/call'
include { CLASSIFY } from './subworkflows/classify'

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
    // The model's files, not its folder, so that -resume notices a new model.
    folder = optionalFile(options.model ?: "${projectDir}/assets/models/${classifies(options) ? 'classifier' : 'caller'}")
    model = ['card.json', classifies(options) ? 'network.npz' : 'forests.npz'].collect { name -> folder.resolve(name) }
    if (!model.every { path -> path.exists() }) {
        error("--model: ${folder} lacks ${model[0].name} or ${model[1].name}. Give a model that was trained for this mode.")
    }
    runtime = withCode(prepareImage(options.container, classifies(options) ? 'saltus-torch' : 'saltus'), [])
    if (runtime.problem) {
        error(runtime.problem)
    }

    if (classifies(options)) {
        CLASSIFY(options, model, runtime)
    }
    else {
        CALL(options, model, runtime)
    }
}
