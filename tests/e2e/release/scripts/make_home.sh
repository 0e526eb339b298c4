#!/usr/bin/env bash
# Uses a release as a person would, so that it writes one of everything that it stores.
# It makes /srv/home and /srv/team. Every key and secret here is a dummy.
set -euo pipefail

put() {
  mkdir -p "$(dirname "$1")"
  printf '%s\n' "${@:2}" >"$1"
}

make_repository() {
  git init -q --template= "$1"
  git -C "$1" add .
  git -C "$1" commit -qm "Start"
}

# Starts a session that runs SCRIPT once it is sent a line. Sets $session.
start_session() {
  coproc SESSION { exec safehouse run -- bash -c "echo \$SAFEHOUSE_SESSION; read -r; $1"; }
  session_pid=$!
  read -r session <&"${SESSION[0]}"
}

finish_session() {
  echo >&"${SESSION[1]}"
  wait "$session_pid"
}

await_wardens() {
  while pgrep -r D,R,S -f libexec/safehouse/safehouse-warden >/dev/null; do sleep 0.05; done
}

put ~/.gitconfig '[user]' 'name = Test' 'email = test@example.invalid' \
  '[init]' 'defaultBranch = main'
# The longest retention, so that the calendar removes nothing.
put ~/.config/safehouse/daemon.toml '[audit]' 'keep_days = 1000000' 'max_size_mib = 512'
for name in approved unapproved saved granted private spooled vault sdk; do
  put ~/$name/file $name
done
put ~/.ssh/id_ed25519 dummy

# A team whose key has been rotated once. It sets no offline_days, so it never expires.
sign_team() {
  put /srv/team/acme/team.toml 'name = "acme"' "version = $1" 'files.read = ["~/sdk"]' \
    'locked.files.deny = ["~/vault"]' 'locked.forbid = ["docker"]' \
    '[[repository]]' 'remote = "git.example.test/acme/billing"' \
    'locked.files.deny = ["./customers"]'
  safehouse team sign /srv/team/acme --key "/srv/team/$2"
}
put /srv/team/acme/policies/private.toml 'files.read = ["~/private"]'
safehouse team keygen /srv/team/old-key --no-passphrase
safehouse team keygen /srv/team/new-key --no-passphrase
sign_team 1 old-key
safehouse team join /srv/team/acme --key /srv/team/old-key.pub
sed -i 's/^version = 1/version = 2/' /srv/team/acme/team.toml
safehouse team rotate /srv/team/acme --key /srv/team/old-key --to /srv/team/new-key.pub
sign_team 2 new-key
safehouse team sync

# An approval with an edit that still waits, and a saved grant.
put .safehouse.toml 'files.read = ["~/approved"]'
safehouse policy approve --yes
put .safehouse.toml 'files.read = ["~/approved", "~/unapproved"]'
safehouse allow read ~/saved --save user

# Denials, a secret in the project and a live grant.
put config/.env 'TOKEN=dummy'
safehouse run -- bash -c 'cat ~/private/file ~/private/file ~/.ssh/id_ed25519 config/.env
  echo >~/approved/file; true'
start_session 'cat ~/granted/file'
safehouse allow read ~/granted --session "$session"
finish_session

# A repository that only the launch history still knows.
put ~/src/billing/customers/file customers
put ~/src/billing/readme readme
make_repository ~/src/billing
git -C ~/src/billing remote add origin https://git.example.test/acme/billing
safehouse run --add-dirs-ro ~/src -- true
rm -rf ~/src/billing/.git

echo dummy-stored-value | safehouse secret set stored --store file --env STORED_KEY \
  --host api.example.test:8443 --method GET --path /allowed
safehouse secret set fetched --command 'echo dummy-fetched-value' --env FETCHED_KEY \
  --host api.example.test:8443 --header X-Key

# A copy with one file applied, and other work and a commit that are not.
for name in edited deleted applied untouched; do put ~/copied/$name before; done
make_repository ~/copied
(
  cd ~/copied
  safehouse run --copy -- bash -c 'echo after >edited; git commit -qam "Edit in the copy"
    echo after >applied; echo after >added; rm deleted'
  safehouse changes apply last applied --yes
)

# shellcheck disable=SC2016 # The server expands these.
put ~/servers/notes.sh 'echo "$GREETING ${SAFEHOUSE_SESSION:+confined}"' 'cat ~/private/file'
put ~/.cursor/mcp.json '{' '  // The comment and layout survive.' \
  '  "mcpServers": {"notes": {"command": "bash", "args": ["/srv/home/servers/notes.sh"],' \
  '                           "env": {"GREETING": "hello"}}}' '}'
cp ~/.cursor/mcp.json ~/mcp-before-wrapping.json
safehouse mcp wrap notes

# A session whose warden was killed. The launch history keeps its folder open to suspicion.
await_wardens
mkdir ~/lost
cd ~/lost
start_session true
kill -KILL "$(pgrep -f libexec/safehouse/safehouse-warden)"
kill -KILL "$session_pid" || true
wait "$session_pid" || true
await_wardens
cd ~/project

# A session that outlives the daemon, so that the end of its spool is not in the database.
start_session 'cat ~/spooled/file; true'
safehouse audit export >/srv/audit.jsonl
safehouse daemon stop
finish_session
await_wardens
