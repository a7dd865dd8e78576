include { WRITE_REPORT } from '../modules/write_report'

// A mode's main folder of results, which goes to `place`, and its report.
workflow REPORT {
    take:
    results
    place
    options
    runtime

    main:
    about = options.findAll { name, value -> value != null && name != 'publish_dir_mode' }.collectEntries { name, value -> [name, value.toString()] }
    about += [nextflow: nextflow.version.toString(), profile: workflow.profile, image: runtime.image ?: 'none']
    report = WRITE_REPORT(results, files("${projectDir}/assets/report/*").sort(), groovy.json.JsonOutput.toJson(about), runtime)
    published = results.map { folder -> [folder, place] }.mix(report.map { folder -> [folder, ''] })

    emit:
    published
}
