# shellcheck shell=bash
# A check prints "ok" or "FAIL" and goes on. Any other command that fails ends the entry.

verdict() {
  if [[ $1 -eq 0 ]]; then
    echo "ok    $2"
  else
    echo "FAIL  $2"
    printf '%s\n' "$3" | sed 's/^/        /'
  fi
}

# succeeds WHAT COMMAND...
succeeds() {
  local output status=0
  output=$("${@:2}" 2>&1) || status=$?
  verdict "$status" "$1" "status $status: $output"
}

# says WHAT PATTERN COMMAND...: some line of its output, errors included, matches.
says() {
  local output status=0
  output=$("${@:3}" 2>&1) || true
  grep -qE -- "$2" <<<"$output" || status=1
  verdict "$status" "$1" "wanted /$2/ in: $output"
}

# equal WHAT WANTED GOT
equal() {
  local status=0
  [[ $2 == "$3" ]] || status=1
  verdict "$status" "$1" "wanted '$2', got '$3'"
}

# exits WHAT STATUS COMMAND...
exits() {
  local output status=0
  output=$("${@:3}" 2>&1) || status=$?
  verdict $((status != $2)) "$1" "wanted status $2, got $status: $output"
}

# refused WHAT SCRIPT [RUN OPTION...]: the script fails in a session with an errno that a sandbox
# gives, and then works outside one. Which errno it is depends on the kernel under test.
refused() {
  local output status=0
  local errors='Permission denied|Operation not permitted|Read-only file system|No such process'
  errors+='|No such file or directory|Directory nonexistent'
  errors+='|Connection refused' # by a socket that a mount covers
  output=$(safehouse run "${@:3}" -- sh -c "$2" 2>&1) || status=$?
  if [[ $status =~ ^(0|125|127)$ || ! $output =~ $errors ]]; then
    verdict 1 "$1" "status $status in a session: $output"
  else
    succeeds "$1" sh -c "$2"
  fi
}

eventually() {
  for _ in $(seq 300); do
    if "$@" >/dev/null 2>&1; then return 0; fi
    sleep 0.2
  done
  "$@"
}

# code_blocks LANGUAGE PAGE: prints what a page of the manual has in blocks of that language.
code_blocks() { awk -v open="\`\`\`$1" '/^```/ { inside = $0 == open; next } inside' "$2"; }
