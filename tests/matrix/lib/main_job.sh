# shellcheck shell=bash
# What every installation must do, as an ordinary user with `safehouse` on PATH.

enter_project() {
  mkdir -p ~/.ssh
  echo key >~/.ssh/id_test
  echo private >~/closed
  cd "$(mktemp -d ~/project.XXXXXX)" || return
  git init -q -b main .
  git config user.name Test
  git config user.email test@example.invalid
  echo TOKEN=made-up-Zq81-secret >.env
}

is_logged() {
  safehouse denials --dir . --json | jq -es --arg target "$1" 'any(.target == $target)'
}

all_sessions_ended() { safehouse sessions --json | jq -es 'all(.state == "ended")'; }

# diagnose [GUARANTEE...]: doctor's trials pass, and it finds exactly these missing.
diagnose() {
  local report
  report=$(safehouse doctor --json) || true
  equal "doctor finds no problem" "[]" "$(jq -c .problems <<<"$report")"
  equal "missing: ${*:-nothing}" "$*" \
    "$(jq -r '[.guarantees[] | select(.holds | not).name] | join(" ")' <<<"$report")"
}

# main_job [GUARANTEE...]: with the guarantees that this machine lacks.
main_job() {
  local missing=" $* "
  enter_project
  diagnose "$@"
  succeeds "work in the project goes on" safehouse run -- sh -c \
    'mkdir a && echo 1 >a/f && mv a/f g && git add g && git commit -qm g && mktemp'
  exits "the exit status is the command's" 9 safehouse run -- sh -c 'exit 9'
  refused "a file in HOME cannot be read" 'cat ~/closed'
  refused "nor written" 'echo x >>~/closed'
  refused "nor can one be made" 'echo x >~/new'
  refused "a key stays closed beside a grant" 'cat ~/.ssh/id_test' --add-dirs-ro ~/closed
  succeeds "a granted file opens" safehouse run --add-dirs-ro ~/closed -- cat ~/closed
  if [[ $missing != *" nested-denies "* ]]; then
    equal "the project's .env keeps its names" 1 "$(safehouse run -- grep -c '^TOKEN=' .env)"
    exits "but not its secret" 1 safehouse run -- grep -q "$(cut -d= -f2 .env)" .env
    refused "git's hooks cannot be written" 'echo : >.git/hooks/pre-commit'
    refused "a closed file's mode cannot be changed" 'chmod 644 ~/closed'
    safehouse run --copy -- sh -c 'echo 2 >g' 2>/dev/null
    equal "a copy keeps its changes apart" 1 "$(<g)"
    safehouse changes apply --yes >/dev/null
    equal "until they are applied" 2 "$(<g)"
  fi
  if [[ $missing != *" processes "* ]]; then
    refused "a process outside cannot be signalled" "kill -CONT $$"
  fi
  if [[ $missing != *" denial-log "* ]]; then
    succeeds "the refusal is in the log" eventually is_logged "$HOME/closed"
  fi
  succeeds "every session ends on record" eventually all_sessions_ended
}

# The guarantees that come and go together, in doctor's order.
without_fuse() { echo by-name-rules live-grants; }
without_namespaces() { echo file-metadata nested-denies by-name-rules live-grants "$@" network-allowlist; }
