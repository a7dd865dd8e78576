include { allOrNothing } from './gather'
include { modelFiles ; optionalFile } from './paths'
include { SPLIT_CONSENSUS } from '../modules/split_consensus'
include { CLASSIFY_CONSENSUS } from '../modules/classify_consensus'
include { GATHER_CLASSES } from '../modules/gather_classes'
include { TRAIN_CLASSIFIER } from '../modules/train_classifier'

// The modes classify and train_classifier.
workflow CLASSIFY {
    take:
    options
    model
    runtime

    main:
    fasta = optionalFile(options.te_library)
    if (options.mode == 'train_classifier') {
        results = TRAIN_CLASSIFIER(
            fasta,
            optionalFile(options.labels),
            file("${projectDir}/assets/taxonomy.tsv"),
            options.fine_tune ? model : [],
            optionalFile(options.checkpoint),
            options.subMap('network', 'size', 'split', 'epochs'),
            runtime
        )
    }
    else {
        parts = SPLIT_CONSENSUS(fasta, options.part_bases, runtime).flatMap()
        classified = CLASSIFY_CONSENSUS(parts, model, options.model ? [] : modelFiles('lineages', null), [threshold: options.threshold, attributions: options.attributions], runtime)
        results = GATHER_CLASSES(fasta, allOrNothing(classified, parts, { part -> part.name }), runtime)
    }
    published = channel.empty()
    listed = channel.empty()

    emit:
    results
    published
    listed
}
