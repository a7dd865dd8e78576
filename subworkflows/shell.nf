// Users' text reaches a command only through this.
def quote(text) {
    return "'" + text.toString().replace("'", "'\\''") + "'"
}

// Nextflow escapes the other shell characters when it links a file into a task.
def stageable(path) {
    return !['$', '{', '}', '\n'].any { character -> path.toString().contains(character) }
}
