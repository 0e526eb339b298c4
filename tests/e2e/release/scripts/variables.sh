#!/usr/bin/env bash
# Prints each documented variable, and each key of a .safehouse file, that has its effect in a
# frozen home. SAFEHOUSE_COPY_IN_FULL is left to the tests of copies.
# shellcheck disable=SC2016 # Sessions expand what is in single quotes.
set -euo pipefail

# works NAME=VALUE COMMAND...: The command must succeed with the variable, and fail without.
works() {
  if env "$@" >&2 && ! "${@:2}" >&2; then echo "${1%%=*}"; fi
}

works SAFEHOUSE_WORKDIR=/srv/home/private safehouse why write ~/private/file
works SAFEHOUSE_ADD_DIRS=/srv/home/private safehouse why write ~/private/file
works SAFEHOUSE_ADD_DIRS_RO=/srv/home/private safehouse why read ~/private/file
PASSED=1 works SAFEHOUSE_ENV_PASS=PASSED safehouse run -- printenv PASSED
works SAFEHOUSE_WITHOUT=fuse bash -c 'safehouse sessions show --json \
  "$(safehouse run -- printenv SAFEHOUSE_SESSION)" | jq -e ".guarantees[\"live-grants\"] == false"'
works SAFEHOUSE_STATE_DIR=/srv/home/state bash -c 'safehouse daemon status --json | grep home/state'

for name in SAFEHOUSE_{SESSION,DENIALS,PROXY,CA_BUNDLE}; do
  if safehouse run --secret stored -- printenv "$name" >&2; then echo "$name"; fi
done
safehouse run -- bash -c 'cat ~/private/file; until grep -m1 private $SAFEHOUSE_DENIALS; do
  sleep 0.05; done' | jq -r 'to_entries[] | "SAFEHOUSE_DENIALS: .\(.key) \(.value | type)"'

echo '; empty' >~/appended.sb
printf '%s\n' add-dirs=~/private add-dirs-ro=~/granted enable=ssh \
  append-profile=~/appended.sb >.safehouse
works SAFEHOUSE_TRUST_WORKDIR_CONFIG=1 safehouse why write ~/private/file
cut -d= -f1 .safehouse | while read -r key; do
  if safehouse profile --trust-workdir-config >/dev/null; then echo ".safehouse: $key"; fi
done
