// Users' text reaches a command only through this.
def quote(text) {
    return "'" + text.toString().replace("'", "'\\''") + "'"
}

// An option, once for each of a task's staged files or values. There may be none, one or several.
def repeated(option, values) {
    return (values instanceof Collection ? values : [values]).collect { value -> "${option} ${value instanceof Path ? quote(value) : value}" }.join(' ')
}
