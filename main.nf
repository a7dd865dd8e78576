#!/usr/bin/env nextflow

include { classifies ; helpText ; inputPaths ; isSet ; parameterProblems ; settled } from './subworkflows/parameters'
include { prepareRuntime } from './subworkflows/runtime'
include { modelFiles ; optionalFile } from './subworkflows/paths'
include { outdirProblem ; publish } from './subworkflows/publish'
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
    outdir = optionalFile(options.outdir)
    if (outdirProblem(outdir)) {
        error(outdirProblem(outdir))
    }
    model = modelFiles(classifies(options) ? 'classifier' : 'caller', options.model)
    if (!model.every { path -> path.exists() }) {
        error("--model: ${options.model} lacks ${model[0].name} or ${model[1].name}. Give a model that was trained for this mode.")
    }
    runtime = prepareRuntime(options, classifies(options) ? 'saltus-torch' : 'saltus')
    if (runtime.problem) {
        error(runtime.problem)
    }

    // Each mode emits the folder to report on, its other results with their places, and the files that its sheet lists.
    if (classifies(options)) {
        run = CLASSIFY(options, model, runtime)
    }
    else if (options.mode == 'curate_ltr') {
        run = CURATE(options, runtime)
    }
    else {
        run = CALL(options, model, runtime)
    }
    reported = REPORT(run.results, [call: 'cohort', train_caller: 'model', train_classifier: 'model'][options.mode] ?: '', given, runtime)
    publish(run.published.mix(reported), run.listed.mix(channel.fromList(inputPaths(given))), outdir)
}
