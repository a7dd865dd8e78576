// The output folder describes one run, and nothing in it is lost to the next. docs/runs.md has the rules, and
// bin/saltus/outdir.py is the same for the command line.
//
// Each result is copied or linked into a hidden folder as soon as it is made, and all are moved into place once the run has
// succeeded. publishDir copies in place, so it can leave half a file, and on -resume it keeps whatever it finds there.
//
// A place is a file's path within the output folder.

// Each item is a sample and its files, whose names start with `sample` in place of its name.
def bySample(items, folder) {
    return items.flatMap { meta, paths -> paths.toSorted().collect { path -> [path, "${folder}/${meta.id}${path.name.substring('sample'.size())}"] } }
}

// Each of `items` is a file, or a folder of files, and its place. `inputs` emits the files and folders that the run reads.
def publish(items, inputs, outdir, mode) {
    def metadata = workflow
    def pending = outdir.resolve(".saltus-pending-${metadata.sessionId}")
    // `results` has each new place, and whether the output folder lacks what belongs there.
    def delivery = [outdir: outdir, mode: mode, pending: pending, earlier: earlierResults(outdir), results: [:], sources: [:], inputs: [] as Set]
    discard(pending)
    items.combine(inputs.map { path -> realName(path) }.toList().map { names -> [names] }).map { source, place, names ->
        delivery.inputs.addAll(names)
        stage(delivery, source, place.toString())
    }
    metadata.onComplete = { finish(delivery, metadata.success) }
}

def fileList() {
    return 'saltus_files.json'
}

def indexSuffixes() {
    return ['.tbi', '.csi', '.bai', '.fai', '.gzi']
}

// The places of the last run's results, each with its fingerprint.
def earlierResults(outdir) {
    def list = outdir.resolve(fileList())
    def listed = list.exists() ? new groovy.json.JsonSlurper().parseText(list.getText('UTF-8')).files : unlistedResults(outdir)
    return listed.findAll { place, _fingerprint -> !place.startsWith('/') && !('..' in place.tokenize('/')) }
}

// Null if the folder can take results.
def outdirProblem(outdir, mode) {
    if (mode != 'copy' && [outdir, workflow.workDir].any { folder -> folder.scheme != 'file' }) {
        return "--publish_dir_mode ${mode} cannot link to or from a bucket. Use copy."
    }
    if (outdir.scheme == 'file' && outdir.isFile()) {
        return "--outdir: ${outdir} is a file. Give a folder."
    }
    try {
        earlierResults(outdir).size()
    }
    catch (Exception e) {
        return "--outdir: ${outdir.resolve(fileList()).toUriString()} is damaged or cannot be read (${e.message.readLines()[0]}). Delete it, or choose another folder."
    }
    return null
}

// In a folder that has no list but is clearly ours, results are known by their names.
def unlistedResults(outdir) {
    def names = new groovy.json.JsonSlurper().parseText(file("${projectDir}/bin/saltus/result_names.json").text)
    def described = outdir.resolve('run.json').exists() && outdir.resolve('run.json').text.contains('"saltus":')
    def patterns = described || matching(outdir, names.sign) ? names.results : []
    return patterns.collectMany { pattern -> matching(outdir, pattern) }.findAll { place -> outdir.resolve(place).isFile() }.collectEntries { place -> [place, ''] }
}

// `files()` would take the folder's own name for a pattern too.
def matching(outdir, pattern) {
    def places = pattern.tokenize('/').inject(['']) { found, part ->
        def expression = part.replace('.', '[.]').replace('*', '.*')
        found.collectMany { parent -> childNames(parent ? outdir.resolve(parent) : outdir).findAll { name -> name.matches(expression) }.collect { name -> within(parent, name) } }
    }
    return places
}

// `listFiles()` would not look into a folder that is a link.
def childNames(folder) {
    def names = []
    if (folder.isDirectory()) {
        folder.eachFile { path -> names << path.name.replace('/', '') }
    }
    return names.sort()
}

def within(parent, name) {
    return parent ? "${parent}/${name}".toString() : name
}

def realName(path) {
    return (path.scheme == 'file' && path.exists() ? path.toRealPath() : path).toUriString().replaceAll('/+$', '')
}

// Also if it is the index of one, or in a folder that is one.
def isInput(delivery, place) {
    def name = realName(delivery.outdir.resolve(place))
    return [name, name.take(name.lastIndexOf('/')), indexed(name)].any { candidate -> candidate in delivery.inputs }
}

// The file that an index belongs to, or null for any other file.
def indexed(name) {
    def suffix = indexSuffixes().find { ending -> name.endsWith(ending) }
    return suffix ? name.dropRight(suffix.size()) : null
}

def stage(delivery, source, place) {
    if (source.isDirectory()) {
        (childNames(source) - fileList()).each { name -> stage(delivery, source.resolve(name), within(place, name)) }
        return null
    }
    def target = delivery.outdir.resolve(place)
    // An index must not be older than its file, which comes just before it.
    def changed = delivery.results[indexed(place)] || !holds(target, source, delivery.earlier[place]) || isSymlink(target) != (delivery.mode == 'symlink')
    if (changed && !delivery.earlier.containsKey(place) && realName(target) in delivery.inputs) {
        error("The result would overwrite the input ${target.toUriString()}. Choose another --outdir, and run again with -resume.")
    }
    try {
        if (changed) {
            java.nio.file.Files.createDirectories(delivery.pending.resolve(place).parent)
            deliver(source, delivery.pending.resolve(place), delivery.mode)
        }
    }
    catch (IOException e) {
        error("${target.toUriString()} cannot be written (${cause(e)}). Put that right, and run again with -resume.")
    }
    delivery.results[place] = changed
    delivery.sources[place] = source
}

def deliver(source, target, mode) {
    return mode == 'copy' ? source.copyTo(target) : source.toRealPath().mklink(target, hard: mode == 'link')
}

def isSymlink(path) {
    return path.scheme == 'file' && path.isLink()
}

def cause(failure) {
    return "${failure.getClass().simpleName}: ${failure.message}"
}

// The fingerprint spares a resumed run from reading every BAM again.
def holds(target, source, known) {
    return target.isFile() && target.size() == source.size() && (known == fingerprint(source, target) || checksum(source) == checksum(target))
}

def fingerprint(source, target) {
    return [source.toUriString(), source.lastModified(), target.lastModified()].join(' ').md5()
}

def checksum(path) {
    def digest = java.security.MessageDigest.getInstance('MD5')
    path.eachByte(1 << 20) { bytes, length -> digest.update(bytes, 0, length) }
    return digest.digest().encodeHex().toString()
}

// A run with -preview succeeds without any result.
def finish(delivery, succeeded) {
    def outdir = delivery.outdir
    try {
        if (succeeded && delivery.results) {
            exchange(delivery)
            // Those of killed runs too.
            childNames(outdir).findAll { name -> name.startsWith('.saltus-pending-') }.each { name -> discard(outdir.resolve(name)) }
        }
        discard(delivery.pending)
    }
    catch (Exception e) {
        log.error("The results cannot be moved into ${outdir.toUriString()} (${cause(e)}). Put that right, and run again with -resume.")
        discard(delivery.pending)
        // Nextflow only logs an error in this handler, and would exit with 0.
        System.exit(1)
    }
}

// Some buckets object to the deletion of a folder, which is no reason to fail a run.
def discard(folder) {
    try {
        folder.deleteDir()
    }
    catch (Exception e) {
        log.warn("${folder.toUriString()} could not be deleted (${cause(e)}). Nothing needs it.")
    }
}

// All old files leave before any new one arrives, so that the folder never holds both.
def exchange(delivery) {
    def outdir = delivery.outdir
    def changed = delivery.results.findAll { _place, isNew -> isNew }.keySet().sort()
    def others = delivery.earlier.keySet().findAll { place -> !delivery.results.containsKey(place) && (outdir.resolve(place).isFile() || isSymlink(outdir.resolve(place))) }
    def inUse = others.findAll { place -> isInput(delivery, place) }
    def leaving = (changed + (others - inUse)).collectMany { place -> [place] + indexSuffixes().collect { suffix -> place + suffix } }.toSet().findAll { place -> outdir.resolve(place).exists() || isSymlink(outdir.resolve(place)) }
    def numbers = childNames(outdir.resolve('earlier_runs')).findAll { name -> name.isBigInteger() }.collect { name -> name.toBigInteger() }
    def archive = "earlier_runs/${(numbers.max() ?: 0) + 1}".toString()

    // The list goes in before the files, so that it also names those of a run that is killed among the moves.
    def list = outdir.resolve(fileList())
    def unmarked = (delivery.results.keySet() + inUse).collectEntries { place -> [place, ''] }
    def moves = leaving.collect { place -> [outdir.resolve(place), outdir.resolve(within(archive, place))] }
    moves += list.exists() ? [[list, delivery.pending.resolve('old list')]] : []
    moves += [[writeList(delivery, unmarked), list]] + changed.collect { place -> [delivery.pending.resolve(place), outdir.resolve(place)] }
    def failure = moveAllOrNone(moves)
    removeEmptyFolders(outdir, leaving + changed + leaving.collect { place -> within(archive, place) })
    if (failure) {
        throw failure
    }
    def fingerprints = delivery.sources.collectEntries { place, source -> [place, fingerprint(source, outdir.resolve(place))] }
    writeList(delivery, unmarked + fingerprints).moveTo(list)
    if (leaving) {
        log.info("The earlier files that this run replaces are now in ${outdir.resolve(archive).toUriString()}")
    }
}

def writeList(delivery, fingerprints) {
    def list = delivery.pending.resolve(fileList())
    delivery.pending.mkdirs()
    list.text = groovy.json.JsonOutput.prettyPrint(groovy.json.JsonOutput.toJson([files: fingerprints.sort()])) + '\n'
    return list
}

// Gives the exception that stopped it, or null.
// On a disk a move is a rename. In a bucket it is a copy, which is whole or absent by itself, and then a deletion.
def moveAllOrNone(moves) {
    def done = []
    try {
        moves.each { source, target ->
            source.moveTo(target)
            done << [source, target]
        }
    }
    catch (Exception e) {
        done.reverse().each { source, target -> target.moveTo(source) }
        return e
    }
    return null
}

// The deepest first. A bucket has no true folders.
def removeEmptyFolders(outdir, places) {
    def folders = places.collectMany { place -> place.tokenize('/').init().inits().findAll().collect { parts -> parts.join('/') } }
    folders.toSet().sort().reverse().collect { place -> outdir.resolve(place) }.each { folder ->
        if (folder.scheme == 'file' && folder.isDirectory() && !folder.isLink() && !childNames(folder)) {
            folder.delete()
        }
    }
}
