include { stageable } from './shell'
include { CHECK_SAMPLESHEET } from '../modules/check_samplesheet'
include { SIMULATE_SAMPLE } from '../modules/simulate_sample'

def optionalFile(path) {
    return path ? file(path.toString(), glob: false) : []
}

// A relative path may start at the samplesheet or at the launch folder.
def locate(path, samplesheet) {
    def absolute = path.startsWith('/') || path.contains('://')
    def places = absolute ? [optionalFile(path)] : [samplesheet.parent.resolve(path), optionalFile(path)]
    return places.findAll { place -> place.exists() }.collect { place -> place.normalize() }.unique()
}

// A model's files, not its folder, so that -resume notices a new model.
def modelFiles(kind, given) {
    def folder = optionalFile(given ?: "${projectDir}/assets/models/${kind}")
    return ['card.json', [caller: 'forests.npz', classifier: 'network.npz', lineages: 'profiles.npz'][kind]].collect { name -> folder.resolve(name) }
}

def pathProblems(paths, samplesheet) {
    def unclear = paths.collect { path ->
        def found = locate(path, samplesheet)
        def problem = found ? "could be ${found.join(' or ')}. Give the full path." : 'does not exist. Check the path.'
        if (found.size() == 1) {
            problem = stageable(found[0]) ? null : 'has one of $ { } in its path, which Nextflow passes to the shell. Rename it.'
        }
        problem ? "${samplesheet}: ${path} ${problem}" : null
    }
    return unclear.findAll()
}

def sampleProblems(samples, samplesheet, needs_truth) {
    def paths = samples.collectMany { sample -> sample.fastq + sample.bam + [sample.truth].findAll() }
    def untrue = samples.findAll { sample -> needs_truth && !sample.truth }
    return pathProblems(paths, samplesheet) + untrue.collect { sample -> "${samplesheet}: training needs a truth file for ${sample.id}. Add a truth column." }
}

// samples: [meta, FASTQ files, BAM files, truth file or []]; sources: [genome, library, annotation or []]
workflow INPUTS {
    take:
    options
    runtime

    main:
    if (options.demo) {
        simulated = SIMULATE_SAMPLE(1, runtime)
        samples = simulated.flatMap { folder ->
            [[[id: 'demo'], [folder.resolve('reads_1.fq.gz'), folder.resolve('reads_2.fq.gz')], [], folder.resolve('truth.tsv')]]
        }
        sources = simulated.map { folder -> [folder.resolve('reference.fa'), folder.resolve('library.fa'), []] }
    }
    else {
        samplesheet = optionalFile(options.input)
        samples = CHECK_SAMPLESHEET(samplesheet, runtime).flatMap { json ->
            def rows = new groovy.json.JsonSlurper().parseText(json.text)
            def problems = sampleProblems(rows, samplesheet, options.mode == 'train_caller')
            if (problems) {
                error(problems.join('\n'))
            }
            rows.collect { row ->
                def found = [row.fastq, row.bam, [row.truth].findAll()].collect { paths -> paths.collectMany { path -> locate(path, samplesheet) } }
                [[id: row.id], found[0], found[1], found[2] ? found[2][0] : []]
            }
        }
        sources = channel.value([options.fasta, options.te_library, options.te_annotation].collect { path -> optionalFile(path) })
    }

    emit:
    samples
    sources
}
