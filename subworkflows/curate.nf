include { allOrNothing } from './gather'
include { modelFiles ; optionalFile } from './paths'
include { SCREEN_LTR } from '../modules/screen_ltr'
include { BUILD_LTR_LIBRARY } from '../modules/build_ltr_library'

// The mode curate_ltr.
workflow CURATE {
    take:
    options
    located
    runtime

    main:
    if (options.input) {
        genomes = located.flatMap { sheet ->
            if (sheet.problems) {
                error(sheet.problems.join('\n'))
            }
            sheet.rows.withIndex().collect { row, number -> [row + [number: number], optionalFile(row.fasta)] }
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
