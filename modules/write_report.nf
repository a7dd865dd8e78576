include { quote } from '../subworkflows/shell'

process WRITE_REPORT {
    label 'single'
    container { runtime.image }

    input:
    path results, stageAs: 'results'
    path templates, stageAs: 'templates/*'
    val parameters
    val runtime

    output:
    path 'report'

    script:
    """
    printf '%s' ${quote(parameters)} > parameters.json
    write_report.py results --templates templates --parameters parameters.json --output report ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir report && touch report/report.html report/run.json
    """
}
