include { isSet } from './parameters'
include { optionalFile } from './inputs'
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
        TRAIN_CLASSIFIER(
            fasta,
            optionalFile(options.labels),
            file("${projectDir}/assets/taxonomy.tsv"),
            isSet(options.fine_tune) ? model : [],
            optionalFile(options.checkpoint),
            options.subMap('network', 'size', 'split', 'epochs'),
            runtime
        )
    }
    else {
        parts = SPLIT_CONSENSUS(fasta, options.part_bases, runtime).flatMap()
        classified = CLASSIFY_CONSENSUS(parts, model, [threshold: options.threshold, attributions: isSet(options.attributions)], runtime)
        // A failed part must not leave a result that looks whole.
        whole = classified.toSortedList { part -> part.name }.map { done -> [done] }.combine(parts.count()).filter { done, total -> done.size() == total }
        GATHER_CLASSES(fasta, whole.map { done, _total -> done }, runtime)
    }
}
