#!/usr/bin/env bash
# Prints each built-in module under its name and each alias.
set -euo pipefail

safehouse policy list --json |
  jq -r 'select(.summary) | select(.kind | IN("team", "policy", "approval") | not)
    | "\(.kind) \(.name)", "\(.kind) \(.name), also called \(.aliases[]?)"'
