process WRITE_VERSIONS {
    label 'single'
    container { runtime.image }

    input:
    val nextflow_version
    val runtime

    output:
    path 'software_versions.yml'

    script:
    """
    write_versions.py --nextflow ${nextflow_version} --output software_versions.yml ${task.ext.args ?: ''}
    """

    stub:
    """
    touch software_versions.yml
    """
}
