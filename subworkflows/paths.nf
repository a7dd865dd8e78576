// From what users type to files.

// Nextflow escapes the other shell characters when it links a file into a task.
def stageable(path) {
    return !['$', '{', '}', '\n'].any { character -> path.toString().contains(character) }
}

def optionalFile(path) {
    return path ? file(path.toString(), glob: false) : []
}

// A model's files, not its folder, so that -resume notices a new model.
def modelFiles(kind, given) {
    def folder = optionalFile(given ?: "${projectDir}/assets/models/${kind}")
    return ['card.json', [caller: 'forests.npz', classifier: 'network.npz', lineages: 'profiles.npz'][kind]].collect { name -> folder.resolve(name) }
}

def realName(path) {
    return (path.scheme == 'file' && path.exists() ? path.toRealPath() : path).toUriString().replaceAll('/+$', '')
}

// What `list_on_disk` in bin/saltus/formats/paths.py gives, wherever the files are.
def listFiles(folder, name) {
    def place = folder ? "${folder}/${name}".toString() : name
    return optionalFile(place).exists() ? [place] : files(place).findAll { match -> match.exists() }.collect { match -> match.toUriString() }.sort()
}
