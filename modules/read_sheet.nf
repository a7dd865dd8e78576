include { quote } from '../subworkflows/shell'

process READ_SHEET {
    label 'single'
    container { runtime.image }

    input:
    tuple path(sheet, stageAs: 'input/*'), val(origin)
    val mode
    val runtime

    output:
    path 'places.json'

    script:
    """
    read_sheet.py ${sheet} --mode ${mode} --origin ${quote(origin)} --output places.json ${task.ext.args ?: ''}
    """

    // A run with -stub needs the real rows too.
    stub:
    """
    read_sheet.py ${sheet} --mode ${mode} --origin ${quote(origin)} --output places.json
    """
}
