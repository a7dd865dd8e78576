include { allOrNothing } from './gather'
include { locate ; modelFiles ; optionalFile } from './paths'
include { CHECK_GENOMES } from '../modules/check_genomes'
include { SCREEN_LTR } from '../modules/screen_ltr'
include { BUILD_LTR_LIBRARY } from '../modules/build_ltr_library'

// The mode curate_ltr.
workflow CURATE {
    take:
    options
    runtime

    main:
    if (options.input) {
        sheet = optionalFile(options.input)
        genomes = CHECK_GENOMES(sheet, runtime).flatMap { json ->
            def rows = new groovy.json.JsonSlurper().parseText(json.text)
            def problems = []
            def found = rows.collectMany { row -> locate(row.fasta, sheet, problems).collect { path -> [row, path] } }
            if (problems) {
                error(problems.join('\n'))
            }
            found.withIndex().collect { pair, number -> [pair[0] + [number: number], pair[1]] }
        }
    }
    else {
        genomes = channel.of([[species: 'unknown', plant_family: 'unknown', source: 'user', number: 0], optionalFile(options.te_library)])
    }
    given = channel.value([options.profiles, options.profile_labels, options.class2_library].collect { path -> optionalFile(path) })
    screened = SCREEN_LTR(genomes, modelFiles('lineages', null), given, runtime)
    results = BUILD_LTR_LIBRARY(allOrNothing(screened, genomes, { row -> row[0].number }).map { rows -> rows.collect { row -> row[1] } }, runtime)
    published = channel.empty()
    listed = genomes.map { _genome, fasta -> fasta }

    emit:
    results
    published
    listed
}
