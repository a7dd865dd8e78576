include { quote } from '../subworkflows/shell'

process LOCATE_FILES {
    label 'single'
    container { runtime.image }

    input:
    tuple path(sheet, stageAs: 'input/*'), val(origin), val(listing)
    val mode
    val runtime

    output:
    path 'rows.json'

    script:
    """
    printf '%s' ${quote(listing)} > listing.json
    locate_files.py ${sheet} --mode ${mode} --origin ${quote(origin)} --listing listing.json \\
        --output rows.json ${task.ext.args ?: ''}
    """

    // A run with -stub needs the real rows too.
    stub:
    """
    printf '%s' ${quote(listing)} > listing.json
    locate_files.py ${sheet} --mode ${mode} --origin ${quote(origin)} --listing listing.json \\
        --output rows.json
    """
}
