// What every task runs in. Passing it as an input puts it in the task's hash, so -resume notices edits to the package.

def imageVersion() {
    return ['Dockerfile', 'install.sh', 'packages.sh', 'requirements.txt', 'requirements-torch.txt'].collect { name -> file("${projectDir}/containers/${name}").text }.join().md5().take(12)
}

// Adds a digest of the package's sources. A step that names `folders` runs no code of the other folders, but for cli.
def withCode(runtime, folders) {
    def sources = files("${projectDir}/bin/saltus/**.py").findAll { path -> !folders || path.parent.name in folders + ['saltus', 'cli'] }
    return runtime + [code: sources.sort().collect { path -> path.name + path.text }.join('\n').md5().take(12)]
}

// PyTorch is large, so it is got ready only if the run may classify. A cohort does not if every family has a label.
def mayClassify(options) {
    if (options.mode != 'call') {
        return options.mode in ['classify', 'train_classifier']
    }
    def library = options.method == 'free' ? null : options.te_library
    return (options.joint || options.sites) && !options.demo && (library ? !isLabelledFasta(file(library.toString(), glob: false)) : !options.sites)
}

def isLabelledFasta(path) {
    try {
        def stream = path.name.endsWith('.gz') ? new java.util.zip.GZIPInputStream(path.newInputStream()) : path.newInputStream()
        def names = stream.filterLine('ISO-8859-1') { line -> line.contains('>') }.toString().readLines().collect { header -> header.tokenize()[0] }
        return names && names.every { name -> name.matches('>[^#]+#.+') && !name.toLowerCase().contains('unknown') }
    }
    catch (IOException _unreadable) {
        // The check of the inputs says what is wrong with it.
        return false
    }
}

// Runs a command before the first task, and gives what it complained of if it failed.
def failureOf(command) {
    def running = command.collect { word -> word.toString() }.execute()
    def errors = new StringBuilder()
    running.waitForProcessOutput(System.out, errors)
    return running.exitValue() ? "\n${errors.toString().takeRight(3000)}" : null
}

// The image `name`, built from containers/ if it is missing, and the code; or a problem.
def prepareRuntime(options, name) {
    def engine = workflow.containerEngine
    def given = (name == 'saltus-torch' ? options.torch_container : null) ?: options.container
    if (!engine && name == 'saltus-torch' && !workflow.stubRun && file("${projectDir}/.venv/installed").exists() && !workflow.profile.contains('conda')) {
        def complaint = failureOf(['make', '--silent', '--directory', projectDir, 'torch'])
        if (complaint) {
            return [problem: "PyTorch could not be installed. Fix the cause below, and run `make torch` in ${projectDir}.${complaint}"]
        }
    }
    if (given || options.registry || !engine) {
        return withCode([image: given ?: (options.registry ? "${options.registry}/${name}:${imageVersion()}".toString() : null)], [])
    }
    def cache = System.getenv("NXF_${engine.toUpperCase()}_CACHEDIR") ?: "${workflow.workDir}/${engine}"
    def image = (engine in ['singularity', 'apptainer'] ? "${cache}/${name}.${imageVersion()}.sif" : "${name}:${imageVersion()}").toString()
    def failure = failureOf(['bash', "${projectDir}/containers/build.sh", engine, image])
    return failure ? [problem: "The image ${image} could not be built. Fix the cause below, or give an image with --container.${failure}"] : withCode([image: image], [])
}
