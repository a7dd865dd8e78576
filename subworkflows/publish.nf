// Results are copied under a hidden name and then renamed, so that a full disk or a killed run leaves none half-written.
// publishDir copies in place, and on -resume keeps whatever it finds there.

def deliver(source, target) {
    if (source.isDirectory()) {
        source.listFiles().each { path -> deliver(path, target.resolve(path.name)) }
        return null
    }
    def local = target.scheme == 'file'
    if (local && target.exists() && target.size() == source.size() && target.lastModified() == source.lastModified()) {
        return null
    }
    // An upload to a bucket is whole or absent by itself.
    def partial = local ? target.resolveSibling(".${target.name}.partial") : target
    try {
        partial.parent.mkdirs()
        source.copyTo(partial)
        if (local) {
            partial.setLastModified(source.lastModified())
            java.nio.file.Files.move(partial, target, java.nio.file.StandardCopyOption.ATOMIC_MOVE)
        }
    }
    catch (IOException e) {
        partial.delete()
        error("${target} cannot be written (${e.message}). Make room, and run again with -resume.")
    }
}

// Each item is a file, or a folder of files, and where it goes within the results.
def publish(items) {
    def outdir = file(params.outdir.toString(), glob: false)
    items.map { source, place -> deliver(source, outdir.resolve(place.toString())) }
}

// Each item is a sample and its files, whose names start with `sample` in place of its name.
def publishBySample(items, folder) {
    publish(items.flatMap { meta, paths -> paths.collect { path -> [path, "${folder}/${meta.id}${path.name.substring('sample'.size())}"] } })
}
