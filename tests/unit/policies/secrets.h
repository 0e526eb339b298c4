#pragma once

#include <map>

#include "lib/base/strings.h"

// Files that must stay closed, named here apart from the policies that close them.
namespace safehouse::test {

inline const Strings kSecretsEverywhere{"~/.ssh/id_ed25519",
                                        "~/.gnupg/private-keys-v1.d/a.key",
                                        "~/.aws/credentials",
                                        "~/.config/gcloud/credentials.db",
                                        "~/.azure/msal_token_cache.json",
                                        "~/.kube/config",
                                        "~/.docker/config.json",
                                        "~/.config/op/config",
                                        "~/.netrc",
                                        "~/.git-credentials",
                                        "~/.config/git/credentials",
                                        "~/.config/gh/hosts.yml",
                                        "~/.pypirc",
                                        "~/.cargo/credentials.toml",
                                        "~/.gem/credentials",
                                        "~/.hex/hex.config",
                                        "~/.composer/auth.json",
                                        "~/.config/pnpm/auth.ini",
                                        "~/.zsh_history"};

inline const Strings kSecretsOfLinux{
    "/etc/shadow", "/etc/ssh/ssh_host_ed25519_key", "~/.local/share/keyrings/login.keyring",
    "~/.mozilla/firefox/a/key4.db", "~/.config/google-chrome/Default/Cookies"};

inline const Strings kSecretsOfDarwin{
    "~/Library/Keychains/login.keychain-db", "~/Library/Messages/chat.db",
    "~/Library/Cookies/Cookies.binarycookies",
    "~/Library/Application Support/Google/Chrome/Default/Login Data",
    "~/Library/Application Support/Firefox/Profiles/a/key4.db"};

// By the agent's command.
inline const std::map<std::string, std::string> kAgentLogins{
    {"aider", "~/.aider/oauth-keys.env"},
    {"amp", "~/.local/share/amp/secrets.json"},
    {"auggie", "~/.augment/session.json"},
    {"claude", "~/.claude/.credentials.json"},
    {"cline", "~/.cline/data/secrets.json"},
    {"codex", "~/.codex/auth.json"},
    {"copilot", "~/.copilot/config.json"},
    {"cursor-agent", "~/.config/cursor/auth.json"},
    {"droid", "~/.factory/auth.json"},
    {"gemini", "~/.gemini/oauth_creds.json"},
    {"goose", "~/.config/goose/secrets.yaml"},
    {"kilo", "~/.local/share/kilo/auth.json"},
    {"opencode", "~/.local/share/opencode/auth.json"},
    {"pi", "~/.pi/agent/auth.json"}};

}  // namespace safehouse::test
