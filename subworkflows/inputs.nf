include { optionalFile } from './paths'
include { CHECK_INPUTS } from '../modules/check_inputs'

def withFiles(row) {
    def files = ['bam', 'truth', 'assembly'].collectEntries { column -> [column, row[column].collect { path -> optionalFile(path) }] }
    return row + files + [fastq: row.fastq.collect { lane -> lane.collect { path -> optionalFile(path) } }]
}

// Replaces each file by its place in `staged`, to which it is added.
def numbered(value, staged) {
    if (value instanceof Map) {
        return value.collectEntries { name, item -> [name, numbered(item, staged)] }
    }
    if (value instanceof Path) {
        staged << value
        return staged.size() - 1
    }
    return value instanceof List ? value.collect { item -> numbered(item, staged) } : value
}

// On cloud, staging the reads is a download, so they are checked only when their turn comes.
def manifest(samples, shared, problems) {
    def staged = []
    def checked = workflow.workDir.scheme == 'file' ? samples : samples.collect { sample -> sample + [fastq: [], bam: [], assembly: []] }
    def listed = numbered([shared: shared.findAll { _name, path -> path != [] }, samples: checked], staged)
    def texts = [paths: staged.collect { path -> path.toUriString() }, problems: problems.collect { problem -> problem.toString() }]
    return [groovy.json.JsonOutput.toJson(listed + texts), staged]
}

// `located` is the samplesheet, and `shared` has the genome, and any library, annotation, index and sites.
// Nothing is emitted before they are checked. A sample has id, ploidy, and the lists fastq (of lanes), bam, truth and assembly.
workflow INPUTS {
    take:
    located
    shared
    method
    runtime

    main:
    found = located.map { sheet -> [sheet.rows.collect { row -> withFiles(row) }, sheet.problems] }
    passed = CHECK_INPUTS(found.combine(shared).map { rows, problems, paths -> manifest(rows, paths, problems) }, runtime)
    samples = found.combine(passed).flatMap { rows, _problems, _passed -> rows }
    checked = shared.combine(passed).map { paths, _passed -> paths }
    fasta = checked.map { paths -> paths.genome }
    te_sources = checked.map { paths -> [method == 'free' ? [] : paths.library, paths.annotation] }
    listed = samples.flatMap { sample -> sample.fastq.collectMany { lane -> lane } + sample.bam + sample.truth + sample.assembly }

    emit:
    samples
    fasta
    te_sources
    listed
}
