#include <algorithm>
#include <cerrno>

#include "lib/policy/secret_binding.h"
#include "lib/policy/team_locks.h"
#include "sandbox/launch/secrets/secret_store.h"
#include "sandbox/resolve/passes.h"

namespace safehouse {

Result<std::vector<v1::SecretBinding>> ChooseSecrets(ResolutionDraft& draft) {
  std::vector<v1::SecretBinding> bindings;
  const auto& offered = draft.compiled().team_secrets();
  const Strings typed = Mapped(draft.options().arguments.All("secret"), ToLower);
  for (const std::string& spelling : draft.options().request.secrets()) {
    const std::string name = ToLower(spelling);
    const Result<v1::StoredSecret> stored = SecretStore(draft.options().locations).Load(name);
    const v1::TeamSecret* teams = FindTeamSecret(offered, name, stored ? stored->team() : "");
    const bool by_default =
        Contains(draft.compiled().run().secrets_of_teams(), spelling) && !Contains(typed, name);
    if (!stored && stored.error().system_code == ENOENT && (teams != nullptr || by_default)) {
      const bool required = teams != nullptr && teams->required();
      const Error missing{
          Cat(teams == nullptr ? "your team" : "team " + teams->team(),
              required ? " requires" : " uses", " the secret ", name,
              ", and you have not given its value"),
          Cat("safehouse secret set ", name, by_default ? "; or run with --no-secrets" : ""),
          required ? kRefusedByTeam : ENOENT};
      if (!by_default || (required && draft.options().request.for_launch()))
        return Failure(missing);
      draft.Warn(missing.cause, missing.fix);
      continue;
    }
    if (!stored) return Failure(stored.error());
    const bool follows = teams != nullptr && FollowsTeam(*stored, *teams);
    bindings.push_back(follows ? teams->binding() : stored->binding());
    if (teams == nullptr || follows) continue;
    draft.Warn(
        Cat("team ", teams->team(), " binds the secret ", name, " otherwise, to ",
            Join(teams->binding().hosts(), ", "), "; your own binding holds until you approve"),
        Cat("safehouse secret approve ", name));
  }
  return bindings;
}

}  // namespace safehouse
