// Help and validation from nextflow_schema.json, without a plugin, so that a run needs no network.

include { optionalFile ; stageable } from './paths'

def parameterGroups() {
    return new groovy.json.JsonSlurper().parseText(file("${projectDir}/nextflow_schema.json").text)['$defs'].values()
}

def helpText() {
    def groups = parameterGroups().collect { section ->
        def lines = section['properties'].collect { name, spec ->
            def choices = spec['enum'] ? ' (' + spec['enum'].join(', ') + ')' : ''
            def preset = spec['default'] ? " [${spec['default']}]" : ''
            "  --${name.padRight(18)} ${spec.description}${choices}${preset}"
        }
        section.title + '\n' + lines.join('\n')
    }
    def usage = 'nextflow run . -profile docker --input samples.csv --fasta ref.fa --te_library lib.fa --outdir results'
    return ([usage] + groups).join('\n\n')
}

// The strict parser hands over every command-line value as text.
def isSet(value) {
    return value.toString().toBoolean()
}

def specifications() {
    return parameterGroups().collectEntries { section -> section['properties'] }
}

// Without those that an institution's config sets for other pipelines.
def ownParameters(all) {
    return specifications().collectEntries { name, _spec -> [name, all[name]] }
}

// A parameter that Saltus lacks is a mistake if the user typed it, or if it is one slip away from a true one.
def isMistake(name) {
    def found = workflow.commandLine =~ /-params-file[ =]+['"]?(.+?[.](?:json|ya?ml))/
    def parameterFile = found.find() ? optionalFile(found.group(1)) : null
    def word = java.util.regex.Pattern.quote(name)
    def typed = (workflow.commandLine =~ "--${word}(?![\\w-])").find() || (parameterFile?.exists() && (parameterFile.text =~ "(?<![\\w-])${word}['\"]?\\s*:").find())
    return typed || (name.size() > 4 && specifications().keySet().any { known -> !withOneLetterLess(known).disjoint(withOneLetterLess(name)) })
}

def withOneLetterLess(name) {
    return (0..name.size()).collect { at -> name.take(at) + name.drop(at + 1) }
}

// Valid parameters with true booleans, and `calling`: whether the free method runs, and its settings.
def settled(given) {
    def flags = ['demo', 'joint', 'attributions', 'fine_tune'].collectEntries { name -> [name, isSet(given[name])] }
    return given + flags + [calling: [free: given.method != 'library', options: freeOptions(given)]]
}

def valueProblem(name, value, spec) {
    def text = value.toString()
    if (spec.type == 'boolean') {
        return text.toLowerCase() in ['true', 'false'] ? null : "--${name} must be true or false, not '${text}'."
    }
    if (value instanceof Boolean || text in ['', 'true'] || value instanceof Map || value instanceof List) {
        return "--${name} needs one value."
    }
    if (spec.type in ['integer', 'number']) {
        def parses = spec.type == 'integer' ? text.isBigInteger() : text.isBigDecimal()
        def fits = parses && text.toBigDecimal() >= spec.minimum && text.toBigDecimal() <= spec.maximum
        def kind = spec.type == 'integer' ? 'whole number' : 'number'
        return fits ? null : "--${name} must be a ${kind} from ${spec.minimum} to ${spec.maximum}, not '${text}'."
    }
    if (spec['enum'] && !(text in spec['enum'])) {
        return "--${name} must be one of ${spec['enum'].join(', ')}, not '${text}'."
    }
    if (spec.pattern && !text.matches(spec.pattern)) {
        return "--${name} cannot be '${text}'. ${spec.description}"
    }
    if (spec.format && !stageable(text)) {
        return "--${name}: ${text} has one of \$ { } in it, which Nextflow passes to the shell. Rename it."
    }
    if (spec.exists && !file(text, glob: false).exists()) {
        return "--${name}: ${text} does not exist. Check the path."
    }
    return null
}

def classifies(given) {
    return given.mode in ['classify', 'train_classifier']
}

def parameterProblems(given) {
    def specs = specifications()
    def problems = given.findAll { name, value -> value != null && (specs[name] || isMistake(name)) }.collect { name, value ->
        specs[name] ? valueProblem(name, value, specs[name]) : "--${name} is not a parameter. --help lists them."
    }
    // A key with no value, in a parameter file, replaces the default by null.
    def blank = specs.findAll { name, spec -> spec['default'] && given[name] == null && !(name in freeSettings()) }.collect { name, _spec -> "--${name} needs one value." }
    def calls = given.mode in ['call', 'train_caller'] || !(given.mode in specs.mode['enum'])
    def inputs = calls
        ? ['input', 'fasta'] + (given.method in ['library', 'both'] ? ['te_library'] : [])
        : [given.mode == 'curate_ltr' && !given.te_library ? 'input' : 'te_library']
    def misplaced = isSet(given.demo) && calls
        ? ['input', 'fasta', 'te_library', 'te_annotation'].findAll { name -> given[name] }.collect { name -> "--${name} cannot be used with the test profile, which simulates its own data." }
        : inputs.findAll { name -> !given[name] }.collect { name -> "--${name} is required: ${specs[name].description}" }
    def needs = [awsbatch: ['queue', 'region'], googlebatch: ['google_project', 'region']].findAll { profile, _names -> profile in workflow.profile.tokenize(',') }
    def lacking = needs.collectMany { profile, names ->
        (names + (given.container ? [] : ['registry'])).findAll { name -> !given[name] }.collect { name -> "--${name} is required by the profile ${profile}: ${specs[name].description}" }
    }
    return problems.findAll() + blank + misplaced + lacking
}

// The files and folders that the parameters give the run to read.
def inputPaths(given) {
    return specifications().findAll { name, spec -> spec.exists && given[name] }.collect { name, _spec -> optionalFile(given[name]) }
}

def freeSettings() {
    return parameterGroups().find { section -> section.title == 'Free method' }['properties'].keySet()
}

// The free method's settings that the user gave, as options for a step.
def freeOptions(given) {
    return freeSettings().findAll { name -> given[name] != null }.collect { name -> "--${name.replace('_', '-')} ${given[name]}" }.join(' ')
}
