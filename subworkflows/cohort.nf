include { allOrNothing } from './gather'
include { modelFiles ; optionalFile } from './paths'
include { bySample } from './publish'
include { MERGE_SITES } from '../modules/merge_sites'
include { CLASSIFY_CONSENSUS } from '../modules/classify_consensus'
include { GENOTYPE_SAMPLE } from '../modules/genotype_sample'
include { WRITE_COHORT } from '../modules/write_cohort'

// From all samples' calls, or from given sites, to the jointly genotyped cohort.
workflow COHORT {
    take:
    samples
    calls
    evidence
    reference
    options
    runtime
    torch_runtime

    main:
    all_calls = options.sites ? channel.value([]) : allOrNothing(calls, samples, { row -> row[0].id }).map { rows -> rows.collect { row -> row[1] } }
    sites = MERGE_SITES(all_calls, optionalFile(options.sites), reference, runtime).collect().map { folders -> folders[0] }
    counted = GENOTYPE_SAMPLE(evidence.join(samples.map { sample -> [[id: sample.id], sample.ploidy] }).join(calls), sites, reference, runtime)
    published = bySample(counted.map { meta, _counts, bam -> [meta, bam] }, 'evidence')

    unclassified = sites.map { folder -> folder.resolve('unclassified.fa') }
    classified = CLASSIFY_CONSENSUS(unclassified.filter { fasta -> fasta.exists() }, modelFiles('classifier', null), [], [threshold: options.threshold, of_cohort: true], torch_runtime)
    classes = classified.map { folder -> [folder] }.mix(unclassified.filter { fasta -> !fasta.exists() }.map { _fasta -> [] })

    // In the samplesheet's order.
    order = samples.map { sample -> sample.id }.toList().flatMap { names -> names.withIndex().collect { name, number -> [[id: name], number] } }
    counts = allOrNothing(counted.join(order), samples, { row -> row[-1] }).map { rows -> rows.collect { row -> row[1] } }
    results = WRITE_COHORT(counts, sites, classes, file("${projectDir}/assets/taxonomy.tsv"), runtime)

    emit:
    results
    published
}
