# shellcheck shell=bash

# Serves api.example.test:8443 until the script ends, and writes a policy ~/mock.toml that leads
# sessions to it. The server adds each request's credentials to ~/received.
start_mock_server() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock \
    -addext subjectAltName=DNS:api.example.test -keyout ~/mock.key -out ~/mock.pem 2>/dev/null
  printf '%s\n' '[network]' 'ca_file = "~/mock.pem"' \
    'hosts = { "api.example.test" = "127.0.0.1" }' >~/mock.toml
  local output
  exec {output}< <(exec python3 /srv/scripts/mock_server.py)
  # shellcheck disable=SC2064 # The id is that of now.
  trap "kill $!" EXIT
  read -r <&"$output"
}

# Waits until a command succeeds, and fails after about a minute.
await() {
  for _ in {1..600}; do
    "$@" >/dev/null && return
    sleep 0.1
  done
  echo "never succeeded: $*" >&2
  return 1
}
