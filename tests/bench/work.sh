# shellcheck shell=bash
# Ordinary work, for the benchmarks that time it. Sourced by lib.sh.

# shellcheck disable=SC2034  # the benchmarks read it
readonly WORKS=(
  "grep -r: grep -rc puts src"
  "rg: rg -c puts ."
  "git status: git status --short"
  "C build: make -B"
  "untar: tar xf src.tar -C unpacked"
)

# shellcheck disable=SC2034
readonly CLONE="git clone: git clone -q --no-local . unpacked" THREADS="16 threads: perl threads.pl" \
  NPM_CI="npm ci: npm ci --offline --no-audit --silent"

# make_repository FOLDERS: here, with 50 source files of 4 KB in each.
make_repository() {
  # shellcheck disable=SC2016  # the inner shell expands these
  as_user bash -c '
    filler=$(seq -f "// line %g of a comment that gives the searches something to read" 60)
    for folder in $(seq -f src/%g "$0"); do
      mkdir -p "$folder"
      for n in {1..50}; do
        printf "#include <stdio.h>\n#include <stdlib.h>\n%s\nint f$n(void) { return puts(\"$folder\"); }\n" \
          "$filler" >"$folder/$n.c"
      done
    done
    printf "*.o\n/unpacked\n/src.tar\n" >>.gitignore
    printf "all: \$(patsubst %%.c,%%.o,\$(wildcard src/1/1*.c))\n" >Makefile
    tar cf src.tar src
    sleep 1  # or git has to read every file again, in case it changed within the same second
    git init -q . && git add -A && git -c gc.auto=0 commit -qm files' "$1"
}

# make_packages: a package.json here, which depends on 100 local packages of 31 files.
make_packages() {
  # shellcheck disable=SC2016
  as_user bash -ec '
    mkdir -p ~/sources/package/lib
    for n in {1..100}; do
      echo "{\"name\": \"p$n\", \"version\": \"1.0.0\"}" >~/sources/package/package.json
      for file in lib/{1..30}.js; do seq -f "// $n $file %g" 80 >~/sources/package/"$file"; done
      tar czf "p$n.tgz" -C ~/sources package
    done
    echo "{}" >package.json && npm install --offline --no-audit --silent ./*.tgz'
}

# make_threads: threads.pl, whose 16 threads each write, rename, read and delete 200 files.
make_threads() {
  as_user tee threads.pl >/dev/null <<'EOF'
use threads;
$_->join or die for map {
  my $name = "unpacked/$_";
  async {
    for (1 .. 200) {
      open my $file, ">", $name or die; print $file "text"; close $file;
      rename $name, "$name.new" or die;
      open $file, "<", "$name.new" or die; <$file>; close $file;
      unlink "$name.new" or die;
    }
    1;
  };
} 1 .. 16;
EOF
}

# time_work WORK [LAUNCHER...]: microseconds for the second of two runs, once the launch is over.
# It inherits no file, as at a terminal, however the benchmark's own output is redirected.
time_work() {
  # shellcheck disable=SC2016
  as_user "${@:2}" bash -ec '
    sleep 0.1  # the warden is still searching for secrets
    for _ in warm timed; do
      rm -rf unpacked && mkdir unpacked
      start=${EPOCHREALTIME/./}
      eval "$0" >/dev/null </dev/null
      elapsed=$((${EPOCHREALTIME/./} - start))
    done
    echo "$elapsed"' "$1" </dev/null 2> >(cat >&2)
}
