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

// The files that a path in a sheet means. A relative one may start at the sheet or at the launch folder, and one
// that names no file may be a glob. What is wrong is added to `problems`.
def locate(path, sheet, problems) {
    def absolute = path.startsWith('/') || path.contains('://')
    def places = absolute ? [optionalFile(path)] : [sheet.parent.resolve(path), optionalFile(path)]
    def named = places.findAll { place -> place.exists() }.collect { place -> [place.normalize()] }
    def found = (named ?: places.collect { place -> files(place.toUriString()).findAll { match -> match.exists() }.sort() }).findAll().unique()
    if (found.size() != 1) {
        problems << "${sheet}: ${path} " + (found ? "could be ${found.collect { paths -> paths[0] }.join(' or ')}. Give the full path." : 'does not exist. Check the path.')
        return []
    }
    if (!found[0].every { match -> stageable(match) }) {
        problems << "${sheet}: ${path} has one of \$ { } in its path, which Nextflow passes to the shell. Rename it."
        return []
    }
    return found[0]
}
