#!/usr/bin/env bash
# Fetches the official Python, Go, Rust and Java SDKs, and builds a program on each into
# .cache/tools/sdks, or into $SDKS_DIR. It needs python3, go, cargo, a JDK 17 and mvn.
# To build only some, name them: install.sh go java
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
out=${SDKS_DIR:-$here/../../.cache/tools/sdks}
mkdir -p "$out"
out=$(cd "$out" && pwd)

install_python() {
  # The system's pip installs into the environment, which saves giving it a pip of its own.
  python3 -m venv --without-pip "$out/python"
  python3 -m pip --python "$out/python/bin/python" install --quiet --disable-pip-version-check \
    --no-deps --only-binary :all: --requirement "$here/python/requirements.txt"
  touch "$out/python/installed"
}

install_go() {
  # Go reads its telemetry mode from a file, and not from the environment. This one is ours alone.
  local settings
  settings=$(go env GOENV)
  export GOENV=$settings XDG_CONFIG_HOME=$out/go/config
  go telemetry off
  # Most of the time goes to the standard library, which compiles faster without optimization.
  CGO_ENABLED=0 go build -C "$here/go" -gcflags 'all=-N -l -dwarf=false' -ldflags '-s -w' \
    -o "$out/go/peer"
}

install_rust() {
  cargo build --quiet --locked --manifest-path "$here/rust/Cargo.toml" --target-dir "$out/rust"
}

install_java() {
  local home=$out/java quick=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC)
  rm -rf "$home"
  mkdir -p "$home/lib"
  # This plugin has far less to download than the dependency plugin has.
  MAVEN_OPTS="${MAVEN_OPTS:-} ${quick[*]}" mvn --batch-mode --quiet --file "$here/java/pom.xml" \
    org.codehaus.mojo:exec-maven-plugin:3.5.0:exec \
    -Dexec.executable=echo -Dexec.args=%classpath -Dexec.outputFile="$home/classpath"
  tr : '\n' < "$home/classpath" | grep '\.jar$' | xargs -d '\n' cp -t "$home/lib"
  javac "${quick[@]/#/-J}" -encoding UTF-8 -cp "$home/lib/*" -d "$home/classes" "$here"/java/*.java
  jar --create --file "$home/lib/peer.jar" -C "$home/classes" .

  # The JVM's own warnings would otherwise go to stdout, among the messages.
  printf '"%s"\n' "${quick[@]}" -Xlog:disable -Xlog:all=error:stderr \
    "-Dcatalina.base=$home/tomcat" -cp "$(printf '%s:' "$home"/lib/*.jar)" > "$home/options"
  # A tour records the classes that it loads, which later runs map into memory and start sooner.
  "$here/../../scripts/loopback-only.sh" java "@$home/options" \
    "-XX:ArchiveClassesAtExit=$home/classes.jsa" Peer tour java "@$home/options" Peer stdio \
    > "$home/tour.log" 2>&1 || { cat "$home/tour.log" >&2; return 1; }
}

[ $# != 0 ] || set -- rust go java python
for language; do
  TIMEFORMAT="$language: %0R s, with %0U s of user and %0S s of system CPU time"
  time ("install_$language")
done
