#!/usr/bin/env bash
# install_nextflow.sh minimum|strict LAUNCHER
#   minimum  the oldest Nextflow that Saltus supports
#   strict   one with the strict syntax parser, the default from 26.04
# With Maven, the jars come from its repository, which institutes often mirror. Without, the official installer runs,
# and gives the latest Nextflow, since its releases before 25.10 do not start on Java 25.
set -euo pipefail
runtime=$1 launcher=$2
java_version=$(java --version 2>/dev/null | grep --only-matching --max-count 1 '[0-9]\+' | head -n 1) || true
((${java_version:-0} >= 25)) || { echo "Saltus needs Java 25 or later. Install it, then run this again." >&2; exit 1; }
tools=$(cd "$(dirname "$0")" && pwd)
home=$(dirname "$tools")/.tools/$runtime
mkdir -p "$home" "$(dirname "$launcher")"
[[ $runtime == strict ]] && parser=v2 || parser=v1

if command -v mvn >/dev/null; then
    mvn --quiet --batch-mode --file "$tools/pom.xml" --activate-profiles "$runtime" dependency:copy-dependencies \
        -DincludeScope=runtime -DoutputDirectory="$home/lib"
    opens=$(printf -- '--add-opens=java.base/%s=ALL-UNNAMED ' java.{lang,io,nio,net,util} java.util.regex \
        java.util.concurrent.{locks,atomic} java.nio.file.spi sun.nio.{ch,fs} \
        sun.net.www.protocol.{http,https,ftp,file} jdk.internal.{misc,vm})
    quiet="--enable-native-access=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow"
    start="java -Dfile.encoding=UTF-8 -XX:TieredStopAtLevel=1 -XX:+UseSerialGC $quiet $opens -cp '$home/lib/*' nextflow.cli.Launcher"
else
    (cd "$home" && curl --fail --silent --show-error --location https://get.nextflow.io | bash)
    start="'$home/nextflow'"
fi

cat >"$launcher" <<LAUNCHER
#!/usr/bin/env bash
export NXF_HOME=\${NXF_HOME:-'$home'} NXF_CLI="nextflow \$*" NXF_DISABLE_CHECK_LATEST=true NXF_SYNTAX_PARSER=$parser
exec $start "\$@"
LAUNCHER
chmod +x "$launcher"
