#!/usr/bin/env bash
# Runs every command that takes --json in a frozen home, in states that yield all their fields.
# Prints each exit status, each field with its type, and the words that scripts branch on.
# shellcheck disable=SC2016 # Sessions and jq expand what is in single quotes.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/lib.sh"

readonly fields='
  (if .kind then " [\(.kind)]" else "" end) as $kind | paths as $path | getpath($path) as $value
  | ($path | map(if type == "number" then "[]" else ".\(.)" end) | join("")) as $field
  | ($value | type) as $type
  # Whether an export has delivered anything yet is a matter of timing.
  | (if $path[-1] == "delivered" and $type == "null" then "string" else $type end) as $type
  | "\($name)\($kind): \($field) \($type)",
    (select($field | IN(".state", ".status", ".operation")) | "\($name): \($field) = \($value)")'

# show 'COMMAND[, CASE]' [ARGUMENT...]
show() {
  local name=$1 words output status=0
  read -ra words <<<"${name%%,*}"
  output=$(safehouse "${words[@]}" --json "${@:2}" </dev/null) || status=$?
  echo "$name: exit $status"
  jq -r --arg name "$name" "$fields" <<<"$output"
}

holds() { safehouse "${@:2}" --json | jq -se "any($1)"; }

start_mock_server

show 'daemon status, stopped'
show 'daemon start'
show 'daemon status'
show 'daemon restart'
show 'daemon stop'
show 'daemon install, printed' --print

show profile -- claude
show 'why, allowed' read ~/approved/file
show 'why, denied' read ~/private/file
show 'secret list'
show secret

# A session that reaches a host, is refused things, gets a grant and is stopped.
mkdir ~/output
coproc SESSION {
  exec safehouse run --policy ~/mock.toml --allow-host api.example.test:8443 -- bash -c '
    curl -sk https://api.example.test:8443/; curl -s http://refused.example.test/ >/dev/null
    cat ~/private/file ~/.ssh/id_ed25519; echo >~/output/file; echo $SAFEHOUSE_SESSION; read -r'
}
session_pid=$!
read -r session <&"${SESSION[0]}"
show 'allow, live' read ~/granted --session "$session"
show 'allow, saved' read ~/granted --save user
show sessions
show 'sessions list'
show 'sessions stop' "$session" --grace 0
wait "$session_pid" || [[ $? -gt 128 ]]
await holds '.state != "running" and .traffic != []' sessions show "$session"
show 'sessions show' "$session"
show 'policy suggest' --session "$session"
show denials --all

show 'policy approve, unconfirmed'
show 'policy approve' --yes
show 'policy list'
show 'policy show' docker
show 'policy revoke'
echo 'files.deny = ["./a?"]' >~/odd.toml
show 'policy check, with a warning' ~/odd.toml
echo 'files.dney = []' >~/odd.toml
show 'policy check, invalid' ~/odd.toml
mkdir ~/fresh
(cd ~/fresh && show 'policy init')

show 'mcp unwrap' notes
show 'mcp wrap' notes
echo 'files.read = ["~"]' >~/.config/safehouse/mcp/cursor/notes.toml
echo '{"mcpServers": {"local": {"command": "true"}}}' >.mcp.json
show 'mcp list'

mkdir ~/changed
cd ~/changed
git init -q
echo build/ >.gitignore
seq 100 >renamed
touch edited deleted
git add .
git commit -qm Start
safehouse run --copy -- bash -c 'echo session >edited; git commit -qam Edit; mv renamed moved
  rm deleted; mkdir build folder; echo {} | tee build/output >package.json; ln -s moved link
  mkfifo fifo'
show 'changes list'
show 'changes diff'
echo person >edited
show 'changes apply, in conflict' --yes
git checkout -q edited
show 'changes apply' --yes
echo person >edited
show 'changes undo, in conflict'
show 'changes undo' --skip-conflicts
show 'changes discard' --yes
cd ~/project

show 'team init' ~/other
show 'team keygen' ~/key
safehouse team keygen ~/next-key >&2
printf '%s\n' 'name = "other"' 'version = 1' 'offline_days = 7' 'locked.files.deny = ["~/other"]' \
  'export = { endpoint = "http://localhost:4318", headers = { X-Token = "dummy" } }' \
  >~/other/team.toml
show 'team sign' ~/other --key ~/key
show 'team join' ~/other --key ~/key.pub
show 'team export' http://localhost:4318 --header X-Token=dummy
show 'team sync'
safehouse run -- true
await holds '.delivered' team status
await holds '.export.delivered' team status
show 'team status'
sed -i 's/^version = 1/version = 2/' ~/other/team.toml
show 'team rotate' ~/other --key ~/key --to ~/next-key.pub
show 'team leave' other
show 'team export, off' off

show 'audit export'
show 'audit verify'
show 'audit verify, altered' --head "1:$(printf '%064d' 0)"

# A damaged database gives `doctor` a warning, and an invalid policy gives it a problem.
safehouse daemon stop >&2
rm -f ~/.local/state/safehouse/safehouse.db*
seq 1000 >~/.local/state/safehouse/safehouse.db
echo 'files.dney = []' >~/.config/safehouse/policy.toml
show 'doctor, with problems'
show 'audit verify, after damage'

# A service manager that agrees to everything.
mkdir ~/bin
ln -s /bin/true ~/bin/systemctl
PATH=~/bin:$PATH show 'daemon install'
PATH=~/bin:$PATH show 'daemon uninstall'
