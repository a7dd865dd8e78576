// Users' text reaches a command only through this.
def quote(text) {
    return "'" + text.toString().replace("'", "'\\''") + "'"
}
