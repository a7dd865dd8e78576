include { listFiles ; realName } from './paths'
include { READ_SHEET } from '../modules/read_sheet'
include { LOCATE_FILES } from '../modules/locate_files'

// From a sheet to its rows, with their paths located, and its problems.
// Python has the rules. A task cannot see the user's folders, so they are listed here between its two steps.
workflow SHEET {
    take:
    sheet
    mode
    runtime

    main:
    placed = sheet.map { path -> [path, groovy.json.JsonOutput.toJson([path.toUriString(), realName(path.parent), realName(workflow.launchDir)])] }
    listing = READ_SHEET(placed, mode, runtime).map { json ->
        def places = new groovy.json.JsonSlurper().parseText(json.text)
        groovy.json.JsonOutput.toJson(places.collect { place -> place + [listFiles(place[0], place[1])] })
    }
    located = LOCATE_FILES(placed.combine(listing), mode, runtime).map { json -> new groovy.json.JsonSlurperClassic().parseText(json.text) }

    emit:
    located
}
