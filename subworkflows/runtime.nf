// What every task runs in. Passing it as an input puts it in the task's hash, so -resume notices edits to the package.

def imageVersion() {
    return ['Dockerfile', 'install.sh', 'packages.sh', 'requirements.txt', 'requirements-torch.txt'].collect { name -> file("${projectDir}/containers/${name}").text }.join().md5().take(12)
}

// Adds a digest of the package's sources, but for the folders whose code a step does not run.
def withCode(runtime, unused) {
    def sources = files("${projectDir}/bin/saltus/**.py").findAll { path -> !(path.parent.name in unused) }
    return runtime + [code: sources.sort().collect { path -> path.name + path.text }.join('\n').md5().take(12)]
}

// The image `name`, built from containers/ if it is missing, and the code; or a problem.
def prepareRuntime(options, name) {
    def engine = workflow.containerEngine
    def given = (name == 'saltus-torch' ? options.torch_container : null) ?: options.container
    if (given || options.registry || !engine) {
        return withCode([image: given ?: (options.registry ? "${options.registry}/${name}:${imageVersion()}".toString() : null)], [])
    }
    def cache = System.getenv("NXF_${engine.toUpperCase()}_CACHEDIR") ?: "${workflow.workDir}/${engine}"
    def image = (engine in ['singularity', 'apptainer'] ? "${cache}/${name}.${imageVersion()}.sif" : "${name}:${imageVersion()}").toString()
    def build = ['bash', "${projectDir}/containers/build.sh".toString(), engine, image].execute()
    def errors = new StringBuilder()
    build.waitForProcessOutput(System.out, errors)
    def problem = "The image ${image} could not be built. Fix the cause below, or give an image with --container."
    return build.exitValue() ? [problem: "${problem}\n${errors.toString().takeRight(3000)}"] : withCode([image: image], [])
}
