include { publish } from './publish'
include { WRITE_REPORT } from '../modules/write_report'

// Publishes a mode's main folder of results at `place`, and its report.
workflow REPORT {
    take:
    results
    place
    options
    runtime

    main:
    about = options.findAll { _name, value -> value != null }.collectEntries { name, value -> [name, value.toString()] }
    about += [nextflow: nextflow.version.toString(), profile: workflow.profile, image: runtime.image ?: 'none']
    report = WRITE_REPORT(results, files("${projectDir}/assets/report/*").sort(), groovy.json.JsonOutput.toJson(about), runtime)
    publish(results.map { folder -> [folder, place] }.mix(report.map { folder -> [folder, ''] }))
}
