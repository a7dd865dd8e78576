include { quote } from '../subworkflows/shell'

process CHECK_INPUTS {
    label 'single'
    container { runtime.image }

    input:
    tuple val(manifest), path(files, stageAs: 'file?/*')
    val runtime

    output:
    val true

    script:
    """
    printf '%s' ${quote(manifest)} > manifest.json
    check_inputs.py ${files} --manifest manifest.json ${task.ext.args ?: ''}
    """

    stub:
    """
    true
    """
}
