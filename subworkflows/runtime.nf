// What every task runs in. Passing it as an input puts it in the task's hash, so -resume notices edits to the package.

def digest(paths) {
    return paths.sort().collect { path -> path.name + path.text }.join('\n').md5().take(12)
}

def imageName(engine, name) {
    def version = digest(files("${projectDir}/containers/*"))
    def cache = System.getenv("NXF_${engine.toUpperCase()}_CACHEDIR") ?: "${workflow.workDir}/${engine}"
    return engine in ['singularity', 'apptainer'] ? "${cache}/${name}.${version}.sif" : "${name}:${version}"
}

// Adds a digest of the package's sources, but for the folders that a step does not import.
def withCode(runtime, unused) {
    def sources = files("${projectDir}/bin/saltus/**.py").findAll { path -> !(path.parent.name in unused) }
    return runtime + [code: digest(sources)]
}

// Returns [image] or [problem], after building the image from containers/ if it is missing.
def prepareImage(given_image, name) {
    def engine = workflow.containerEngine
    if (!engine || given_image) {
        return [image: given_image]
    }
    def image = imageName(engine, name).toString()
    def build = ['bash', "${projectDir}/containers/build.sh".toString(), engine, image].execute()
    def errors = new StringBuilder()
    build.waitForProcessOutput(System.out, errors)
    def problem = "The image ${image} could not be built. Fix the cause below, or give an image with --container."
    return build.exitValue() ? [problem: "${problem}\n${errors.toString().takeRight(3000)}"] : [image: image]
}
