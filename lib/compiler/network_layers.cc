#include "lib/compiler/network_layers.h"

#include "lib/compiler/file_rules.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "lib/policy/team_locks.h"

namespace safehouse {
namespace {

v1::NetworkMode ModeNamed(std::string_view name) {
  if (name == "off") return v1::NETWORK_MODE_OFF;
  return name == "allowlist" ? v1::NETWORK_MODE_ALLOWLIST : v1::NETWORK_MODE_OPEN;
}

Result<v1::HostRule> MakeHostRule(std::string_view text, uint32_t layer, v1::Origin origin) {
  v1::HostRule rule = TRY(ParseHostRule(text));
  rule.set_layer(layer);
  *rule.mutable_origin() = std::move(origin);
  return rule;
}

class NetworkLayers {
 public:
  NetworkLayers(const v1::CompileRequest& request, const Selection& selection, const Plan& plan)
      : request_(request), selection_(selection), plan_(plan) {
    network_.set_mode(v1::NETWORK_MODE_OPEN);
  }

  void ReadMode(const Section& section) {
    for (const Statement* statement : section.statements) {
      if (statement->key() == Key::kDenyHost && !selection_.Lifts(*statement) &&
          section.layer > layer::kWorkdir) {
        limiters_.insert(&section);
        if (!first_deny_) first_deny_ = section.OriginOf(*statement);
      }
      if (statement->key() != Key::kNetworkMode) continue;
      const v1::NetworkMode mode = ModeNamed(statement->value);
      if (mode != v1::NETWORK_MODE_OPEN) limiters_.insert(&section);
      const bool only_narrows = section.unapproved || section.layer == mode_layer_;
      if (only_narrows && mode <= network_.mode()) continue;
      SetMode(mode, section.OriginOf(*statement));
      mode_layer_ = section.layer;
    }
  }

  void ReadModeOptions() {
    if (request_.network_mode() != v1::NETWORK_MODE_UNSPECIFIED) {
      SetMode(request_.network_mode(), MakeOrigin("--net"));
    } else if (!request_.allow_hosts().empty()) {
      SetMode(v1::NETWORK_MODE_ALLOWLIST, MakeOrigin("--allow-host"));
    }
    if (request_.network_mode() > v1::NETWORK_MODE_OPEN || !request_.allow_hosts().empty() ||
        !request_.secrets().empty()) {
      limiters_.insert(nullptr);
    }
  }

  Result<> ApplyCeiling(const Section& ceiling) {
    v1::HostCeiling* hosts = nullptr;
    for (const Statement* statement : ceiling.statements) {
      if (statement->key() == Key::kNetworkMode) {
        TRY(RaiseMode(ModeNamed(statement->value), ceiling, *statement));
      } else if (statement->key() == Key::kDenyHost) {
        limiters_.insert(&ceiling);
        if (!first_deny_) first_deny_ = ceiling.OriginOf(*statement);
      } else if (statement->key() == Key::kAllowHost) {
        if (hosts == nullptr) {
          TRY(RaiseMode(v1::NETWORK_MODE_ALLOWLIST, ceiling, *statement));
          hosts = network_.add_ceilings();
          *hosts->mutable_origin() = ceiling.OriginOf(*statement);
        }
        if (statement->value.empty()) continue;
        *hosts->add_allow() =
            TRY(MakeHostRule(statement->value, layer::kLocked, ceiling.OriginOf(*statement)));
      }
    }
    return {};
  }

  // An open network cannot refuse one host, so a deny turns it into a list of every name.
  Result<> FilterIfDenied() {
    if (network_.mode() != v1::NETWORK_MODE_OPEN || !first_deny_) return {};
    if (request_.network_mode() == v1::NETWORK_MODE_OPEN) {
      TRY(plan_.Enforce(
          Failure({Cat("--net open cannot keep out the hosts denied at ",
                       DescribeOrigin(*first_deny_, request_.home())),
                   "leave out --net open: every other name stays reachable on ports 80 and 443",
                   first_deny_->team().empty() ? 0 : kRefusedByTeam})));
    }
    SetMode(v1::NETWORK_MODE_ALLOWLIST, *first_deny_);
    *network_.add_hosts() = TRY(MakeHostRule(
        "*", layer::kBase, MakeOrigin("builtin:network", "Every name that no rule denies")));
    return {};
  }

  // Returns false if the section's hosts wait for approval.
  Result<bool> ReadHosts(const Section& section) {
    const bool replaces_open_network = limiters_.size() == 1 && limiters_.contains(&section);
    const bool is_allowlist = network_.mode() == v1::NETWORK_MODE_ALLOWLIST;
    const bool has_gateway =
        is_allowlist || (network_.mode() == v1::NETWORK_MODE_OPEN && !request_.secrets().empty());
    bool complete = true;
    for (const Statement* statement : section.statements) {
      if (statement->key() == Key::kCaFile &&
          TRY(MayRedirect(Cat("trusting ", statement->value), section.OriginOf(*statement)))) {
        for (auto& path : ResolvePaths(statement->path, request_)) network_.add_ca_files(path);
      }
      if (!has_gateway || selection_.Lifts(*statement)) continue;
      if (statement->key() == Key::kPinHost &&
          TRY(MayRedirect(Cat("pinning ", statement->value), section.OriginOf(*statement)))) {
        (*network_.mutable_pinned_addresses())[statement->value] = statement->detail;
      }
      if (!is_allowlist) continue;
      const bool denies = statement->key() == Key::kDenyHost;
      if (!denies && (statement->key() != Key::kAllowHost || statement->value.empty())) continue;
      if (!denies && section.unapproved && !replaces_open_network) {
        complete = false;
        continue;
      }
      // A ceiling's hosts are granted as defaults, which anyone may narrow.
      const bool is_locked = section.layer == layer::kLocked;
      v1::HostRule& rule = *network_.add_hosts() = TRY(MakeHostRule(
          statement->value, is_locked && !denies ? layer::kTeamDefaults : section.layer,
          section.OriginOf(*statement)));
      rule.set_deny(denies);
      rule.set_locked(is_locked && denies);
      rule.set_may_be_private(!denies && statement->options.may_be_private);
    }
    return complete;
  }

  Result<> ReadHostOptions() {
    for (const std::string& host : request_.allow_hosts()) {
      const v1::HostRule rule = TRY(
          Explained(MakeHostRule(host, layer::kFlags, MakeOrigin("--allow-host")), "--allow-host"));
      if (network_.mode() == v1::NETWORK_MODE_ALLOWLIST) *network_.add_hosts() = rule;
    }
    return {};
  }

  void AddGitRemotes(Plan& plan) {
    if (network_.mode() != v1::NETWORK_MODE_ALLOWLIST) return;
    for (const std::string& url : plan.pinned_remotes) {
      if (const Result<Endpoint> server = ParseServerUrl(url)) AllowGitServer(*server, network_);
    }
    for (const std::string& url : request_.remote_urls()) {
      const Result<Endpoint> server = ParseServerUrl(url);
      if (!server || !IsDomainName(server->host) || Contains(plan.pinned_remotes, url)) continue;
      if (DecideHost(network_, *server).reason == HostVerdict::Reason::kNotListed) {
        plan.warnings.push_back(UnpinnedRemoteNotice(NormalRemote(url), "its host"));
        return;
      }
    }
  }

  void SwitchOff(const v1::Origin& origin) { SetMode(v1::NETWORK_MODE_OFF, origin); }

  v1::NetworkPolicy Take() { return std::move(network_); }

 private:
  void SetMode(v1::NetworkMode mode, v1::Origin origin) {
    network_.set_mode(mode);
    *network_.mutable_mode_origin() = std::move(origin);
  }

  Result<> RaiseMode(v1::NetworkMode mode, const Section& ceiling, const Statement& statement) {
    if (mode != v1::NETWORK_MODE_OPEN) limiters_.insert(&ceiling);
    if (network_.mode() >= mode) return {};
    // A project's `allowlist` is there to narrow, and is no request for a network.
    const bool was_asked = network_.mode() == v1::NETWORK_MODE_OPEN ||
                           network_.mode_origin().source().starts_with("--");
    if (was_asked && IsUsersOwn(network_.mode_origin())) {
      TRY(plan_.Enforce(RefuseForbidden(Cat("the network mode ", NetworkModeName(network_.mode())),
                                        network_.mode_origin(), Cat("mode ", NetworkModeName(mode)),
                                        ceiling.OriginOf(statement), request_.home())));
    }
    SetMode(mode, ceiling.OriginOf(statement));
    return {};
  }

  // A pin or an authority could let any server answer for a name on a team's list.
  Result<bool> MayRedirect(std::string_view what, const v1::Origin& origin) const {
    for (const v1::HostCeiling& ceiling : network_.ceilings()) {
      if (origin.team() == ceiling.origin().team()) continue;
      if (!IsUsersOwn(origin)) return false;
      TRY(plan_.Enforce(
          RefuseForbidden(what, origin, "allowlist", ceiling.origin(), request_.home())));
      return false;
    }
    return true;
  }

  const v1::CompileRequest& request_;
  const Selection& selection_;
  const Plan& plan_;
  v1::NetworkPolicy network_;
  uint32_t mode_layer_ = 0;
  std::set<const Section*> limiters_;  // whatever limits the network; null for the options
  std::optional<v1::Origin> first_deny_;
};

}  // namespace

Result<v1::NetworkPolicy> LayerNetwork(const v1::CompileRequest& request,
                                       const std::vector<const Section*>& sections,
                                       const Selection& selection, Plan& plan) {
  if (!request.allow_hosts().empty() && request.network_mode() != v1::NETWORK_MODE_UNSPECIFIED &&
      request.network_mode() != v1::NETWORK_MODE_ALLOWLIST) {
    return Fail(Cat("--allow-host conflicts with --net ", NetworkModeName(request.network_mode())),
                "leave out --net: --allow-host implies an allowlist");
  }
  NetworkLayers layers(request, selection, plan);
  for (const Section* section : sections) layers.ReadMode(*section);
  layers.ReadModeOptions();
  if (plan.network_off) layers.SwitchOff(*plan.network_off);
  for (const Section& ceiling : plan.ceilings) TRY(layers.ApplyCeiling(ceiling));
  TRY(layers.FilterIfDenied());
  bool complete = true;
  for (const Section* section : sections) complete = TRY(layers.ReadHosts(*section)) && complete;
  if (!complete && plan.hosts_wait) plan.warnings.push_back(*plan.hosts_wait);
  TRY(layers.ReadHostOptions());
  for (const Section& ceiling : plan.ceilings) TRY(layers.ReadHosts(ceiling));
  layers.AddGitRemotes(plan);
  return layers.Take();
}

}  // namespace safehouse
