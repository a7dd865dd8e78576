include { locate ; optionalFile } from './paths'
include { CHECK_SAMPLESHEET } from '../modules/check_samplesheet'
include { CHECK_INPUTS } from '../modules/check_inputs'
include { SIMULATE_SAMPLE } from '../modules/simulate_sample'

def locateSample(row, sheet, problems) {
    def lanes = row.fastq.collectMany { lane ->
        def mates = lane.collect { path -> locate(path, sheet, problems) }
        if (mates.every() && mates[0].size() != mates[-1].size()) {
            problems << "${sheet}: ${lane.join(' and ')} match different numbers of files. Check them."
        }
        mates.transpose()
    }
    def others = ['bam', 'truth', 'assembly'].collectEntries { name -> [name, [row[name]].flatten().findAll().collectMany { path -> locate(path, sheet, problems) }] }
    return others + [id: row.id, ploidy: row.ploidy, fastq: lanes]
}

// Replaces each file by its place in `staged`, to which it is added.
def numbered(value, staged) {
    if (value instanceof Map) {
        return value.collectEntries { name, own -> [name, numbered(own, staged)] }
    }
    if (value instanceof Path) {
        staged << value
        return staged.size() - 1
    }
    return value instanceof List ? value.collect { own -> numbered(own, staged) } : value
}

def readSamples(json, sheet, options) {
    def problems = []
    def rows = new groovy.json.JsonSlurper().parseText(json.text)
    def samples = rows.collect { row -> locateSample(row, sheet, problems) }
    rows.findAll { row -> options.mode == 'train_caller' && !row.truth && !row.assembly }.each { row ->
        problems << "${sheet}: training needs a truth file or an assembly for ${row.id}. Add such a column."
    }
    return [samples, problems]
}

// On cloud, staging the reads is a download, so they are checked only when their turn comes.
def manifest(samples, shared, problems) {
    def staged = []
    def checked = workflow.workDir.scheme == 'file' ? samples : samples.collect { sample -> sample + [fastq: [], bam: [], assembly: []] }
    def listed = numbered([shared: shared.findAll { _name, path -> path != [] }, samples: checked], staged)
    def texts = [paths: staged.collect { path -> path.toUriString() }, problems: problems.collect { problem -> problem.toString() }]
    return [groovy.json.JsonOutput.toJson(listed + texts), staged]
}

// samples: maps with id, ploidy, and lists fastq (of lanes), bam, truth and assembly; sources: [genome, library, annotation]
workflow INPUTS {
    take:
    options
    runtime

    main:
    if (options.demo) {
        simulated = SIMULATE_SAMPLE(1, runtime)
        published = simulated.map { folder -> [folder, 'simulated'] }
        sheet = simulated.map { folder -> folder.resolve('samples.csv') }
        shared = simulated.map { folder -> [genome: folder.resolve('reference.fa'), library: folder.resolve('library.fa'), annotation: []] }
    }
    else {
        published = channel.empty()
        sheet = channel.value(optionalFile(options.input))
        given = [genome: options.fasta, library: options.te_library, annotation: options.te_annotation, index: options.aligner_index, sites: options.sites]
        shared = channel.value(given.collectEntries { name, path -> [name, optionalFile(path)] })
    }
    found = CHECK_SAMPLESHEET(sheet, runtime).combine(sheet).map { json, path -> readSamples(json, path, options) }
    passed = CHECK_INPUTS(found.combine(shared).map { rows, problems, paths -> manifest(rows, paths, problems) }, runtime)
    samples = found.combine(passed).flatMap { rows, _problems, _passed -> rows }
    sources = shared.combine(passed).map { paths, _passed -> [paths.genome, options.method == 'free' ? [] : paths.library, paths.annotation] }
    listed = samples.flatMap { sample -> sample.fastq.collectMany { lane -> lane } + sample.bam + sample.truth + sample.assembly }

    emit:
    samples
    sources
    published
    listed
}
