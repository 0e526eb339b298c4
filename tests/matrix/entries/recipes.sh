# shellcheck shell=bash
# What only others can run: the GitHub workflows and the Homebrew formula. These check their form.

outside() {
  local formula=$BUILD/packages/safehouse.rb digest
  [[ -x $CACHE/actionlint/bin/actionlint ]] ||
    micromamba create -y -q -p "$CACHE/actionlint" -c conda-forge actionlint
  succeeds "actionlint passes the workflow" "$CACHE/actionlint/bin/actionlint" "$ROOT"/.github/workflows/*.yml
  code_blocks yaml "$ROOT/docs/ci.md" >"$SCRATCH/example.yml"
  succeeds "and the one in the manual" "$CACHE/actionlint/bin/actionlint" "$SCRATCH/example.yml"
  succeeds "the formula is valid Ruby" ruby -wc "$formula"
  digest=$(cat "$BUILD"/packages/*-source.tar.gz | sha256sum)
  says "it has the source archive's digest" "sha256 \"${digest%% *}\"" cat "$formula"
  says "its service is an installed program" "/bin/$(sed -n 's/^ *run opt_bin\/"\(.*\)"/\1/p' "$formula")\$" \
    tar -tf "$(tarball_file)"
}
