include { EXTRACT_FEATURES } from '../modules/extract_features'
include { GATHER_FEATURES } from '../modules/gather_features'

// From each sample's evidence to its feature tables, scattered over shards of the genome.
workflow FEATURES {
    take:
    evidence
    reference
    given_shards
    calling
    runtime

    main:
    genome = reference.map { folders -> folders[0] }
    count = genome.map { folder -> given_shards ? given_shards.toString().toInteger() : 1 + folder.resolve('reference.fa').size().intdiv(200000000) as int }
    scattered = evidence.combine(count).flatMap { meta, folder, shards -> (0..<shards).collect { shard -> [meta, folder, shard, shards] } }
    whole = EXTRACT_FEATURES(scattered, reference, calling, runtime)
        .map { meta, shard, shards, folder -> [groupKey(meta, shards), [meta: meta, shard: shard, shards: shards, folder: folder]] }
        .groupTuple()
        .filter { _key, parts -> parts.size() == parts[0].shards }
        .map { _key, parts -> [parts[0].meta, parts.toSorted { part -> part.shard }.collect { part -> part.folder }] }
    features = GATHER_FEATURES(whole.join(evidence), genome, runtime)
    published = features.map { meta, folder -> [folder, "features/${meta.id}"] }

    emit:
    features
    published
}
