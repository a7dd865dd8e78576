#!/usr/bin/env nextflow

include { classifies ; helpText ; inputPaths ; isSet ; ownParameters ; parameterProblems ; settled } from './subworkflows/parameters'
include { mayClassify ; prepareRuntime } from './subworkflows/runtime'
include { modelFiles ; optionalFile } from './subworkflows/paths'
include { outdirProblem ; publish } from './subworkflows/publish'
include { SIMULATE_SAMPLE } from './modules/simulate_sample'
include { WRITE_VERSIONS } from './modules/write_versions'
include { SHEET } from './subworkflows/sheet'
include { CALL } from './subworkflows/call'
include { CLASSIFY } from './subworkflows/classify'
include { CURATE } from './subworkflows/curate'
include { REPORT } from './subworkflows/report'

workflow {
    if (isSet(params.help)) {
        println(helpText())
        return null
    }
    problems = parameterProblems(params.collectEntries { name, value -> [name, value] })
    if (problems) {
        error(problems.join('\n'))
    }
    given = ownParameters(params)
    options = settled(given)
    outdir = optionalFile(options.outdir)
    if (outdirProblem(outdir, options.publish_dir_mode)) {
        error(outdirProblem(outdir, options.publish_dir_mode))
    }
    model = modelFiles(classifies(options) ? 'classifier' : 'caller', options.model)
    if (!model.every { path -> path.exists() }) {
        error("--model: ${options.model} lacks ${model[0].name} or ${model[1].name}. Give a model that was trained for this mode.")
    }
    runtime = prepareRuntime(options, classifies(options) ? 'saltus-torch' : 'saltus')
    torch_runtime = mayClassify(options) && !runtime.problem ? prepareRuntime(options, 'saltus-torch') : runtime
    if (torch_runtime.problem) {
        error(torch_runtime.problem)
    }

    // The test profile simulates its inputs.
    simulated = options.demo && options.mode in ['call', 'train_caller'] ? SIMULATE_SAMPLE(1, runtime) : null
    sheet = simulated != null ? simulated.map { folder -> folder.resolve('samples.csv') } : channel.fromList(options.input ? [optionalFile(options.input)] : [])

    // Each mode emits the folder to report on, its other results with their places, and the files that its sheet lists.
    if (classifies(options)) {
        run = CLASSIFY(options, model, runtime)
    }
    else if (options.mode == 'curate_ltr') {
        run = CURATE(options, SHEET(sheet, options.mode, runtime), runtime)
    }
    else {
        named = [genome: options.fasta, library: options.te_library, annotation: options.te_annotation, index: options.aligner_index, sites: options.sites]
        shared = simulated != null
            ? simulated.map { folder -> [genome: folder.resolve('reference.fa'), library: folder.resolve('library.fa'), annotation: []] }
            : channel.value(named.collectEntries { name, path -> [name, optionalFile(path)] })
        run = CALL(options, SHEET(sheet, options.mode, runtime), shared, model, runtime, torch_runtime)
    }
    reported = REPORT(run.results, [call: 'cohort', train_caller: 'model', train_classifier: 'model'][options.mode] ?: '', given, runtime)
    versions = WRITE_VERSIONS(nextflow.version.toString(), runtime).map { path -> [path, "pipeline_info/${path.name}"] }
    results = run.published.mix(reported, versions, simulated != null ? simulated.map { folder -> [folder, 'simulated'] } : channel.empty())
    publish(results, run.listed.mix(channel.fromList(inputPaths(given))), outdir, options.publish_dir_mode)
}
