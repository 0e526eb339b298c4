#include "sandbox/launch/network/network_launch.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/random.h"
#include "lib/base/unix_socket.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "lib/policy/secret_binding.h"
#include "lib/policy/trial.h"
#include "sandbox/launch/network/machine_settings.h"
#include "sandbox/launch/network/registries.h"
#include "sandbox/launch/network/session_variables.h"
#include "sandbox/launch/secrets/placeholder.h"
#include "sandbox/launch/secrets/secret_store.h"

namespace safehouse {
namespace {

constexpr const char* kBundleFile = "ca-bundle.pem";
constexpr std::string_view kGatewayProgram = "safehouse-gateway";
// In a namespace of its own any port is free. This one is above those that the kernel hands out.
constexpr uint16_t kNamespaceProxyPort = 61080;
constexpr int kGatewayStartSeconds = 30;

bool IsAllowlist(const v1::NetworkPolicy& network) {
  return network.mode() == v1::NETWORK_MODE_ALLOWLIST;
}

Result<> BindSecret(const v1::SecretBinding& binding, v1::NetworkPolicy& network) {
  if (network.mode() == v1::NETWORK_MODE_OFF) {
    return Fail(Cat("--secret ", binding.name(), " needs a network, and this session's is off"),
                "use --net allowlist");
  }
  for (const v1::SecretBinding& other : network.secrets()) {
    if (other.name() == binding.name()) return {};
    for (const std::string& variable : binding.variables()) {
      if (!Contains(other.variables(), variable)) continue;
      return Fail(
          Cat("the secrets ", other.name(), " and ", binding.name(), " both set ", variable),
          "use one of them, or give one another --env");
    }
  }
  *network.add_secrets() = binding;
  for (const std::string& host : binding.hosts()) {
    v1::HostRule rule = TRY(ParseHostRule(host));
    rule.set_layer(layer::kBase);  // so that it reopens no deny
    rule.set_may_be_private(true);
    *rule.mutable_origin() = MakeOrigin(Cat("--secret ", binding.name()));
    *network.add_hosts() = rule;
  }
  return {};
}

Result<> FetchSecrets(const v1::Policy& policy, const Locations& locations,
                      v1::GatewayConfig& config) {
  if (policy.network().secrets().empty()) return {};
  const Evaluator evaluator(policy);
  for (const v1::SecretBinding& binding : policy.network().secrets()) {
    const v1::StoredSecret stored = TRY(SecretStore(locations).Load(binding.name()));
    v1::BrokeredSecret& secret = *config.add_secrets();
    if (!HasHostsOf(stored.binding(), binding)) {
      return Fail(Cat("the secret ", binding.name(), " was changed just now"), "run it again");
    }
    *secret.mutable_binding() = binding;
    secret.set_value(TRY(FetchSecretValue(stored, evaluator, locations.state_directory)));
    secret.set_placeholder(MakePlaceholder(secret.value()));
  }
  return {};
}

// Otherwise the warden starts the gateway when it is first wanted, off the launch path.
bool NeedsGatewayAtOnce(const v1::GatewayConfig& config) {
  const auto is_reached_without_lookup = [](const v1::HostRule& rule) {
    return !rule.deny() && !IsDomainName(rule.host());
  };
  const auto& hosts = config.policy().hosts();
  return !config.secrets().empty() ||
         (config.own_namespace() &&
          std::any_of(hosts.begin(), hosts.end(), is_reached_without_lookup));
}

}  // namespace

Result<> CompleteNetworkPolicy(v1::Policy& policy, const std::vector<v1::SecretBinding>& secrets,
                               const Locations& locations) {
  for (const v1::SecretBinding& secret : secrets)
    TRY(BindSecret(secret, *policy.mutable_network()));
  for (const std::string& file : policy.network().ca_files()) policy.add_sources(file);
  if (IsAllowlist(policy.network())) AddRegistryHosts(policy, locations, *policy.mutable_network());
  if (!IsAllowlist(policy.network()) && IsAllowlist(policy.trial().network())) {
    v1::NetworkPolicy& on_trial = *policy.mutable_trial()->mutable_network();
    on_trial.mutable_hosts()->MergeFrom(policy.network().hosts());  // those of the secrets
    AddRegistryHosts(policy, locations, on_trial);
  }
  if (kIsDarwin && IsAllowlist(policy.network())) {
    *policy.add_files() =
        MakeRule(v1::FileRule::ALLOW, kGrantRead, TRY(FindOwnProgram(kGatewayProgram)),
                 layer::kWorkdir, MakeOrigin("builtin:network", "ssh runs it to reach the proxy"));
  }
  return {};
}

Result<NetworkLaunch> NetworkLaunch::Prepare(const v1::Policy& policy, const Locations& locations,
                                             const std::string& session) {
  NetworkLaunch launch;
  const v1::NetworkPolicy& network = policy.network();
  launch.trust_ = TRY(GatherTrust(network, locations.state_directory));
  if (!NeedsGateway(policy)) return launch;
  launch.program_ = TRY(FindOwnProgram(kGatewayProgram));
  v1::GatewayConfig& config = launch.config_;
  config.set_session(session);
  config.set_home(policy.home());
  *config.mutable_policy() = network;
  config.set_own_namespace(!kIsDarwin && IsAllowlist(network));
  config.set_may_ask(policy.ask().enabled());
  config.set_token(RandomHex(16));
  TRY(FetchSecrets(policy, locations, config));
  TRY(AdoptMachineSettings(config));
  if (!config.secrets().empty()) {
    config.set_roots(launch.trust_.roots);
    config.set_extra_roots(launch.trust_.extra_roots);
  }
  if (config.own_namespace()) {
    uint16_t port = kNamespaceProxyPort;
    while (Contains(AllowedPorts(network, std::string(kLocalhost)), port)) ++port;
    config.set_proxy_port(port);
  } else {
    launch.listener_ = TRY(ListenOnLoopback(0));
    config.set_proxy_port(launch.listener_.port);
  }
  config.set_start_at_once(NeedsGatewayAtOnce(config));
  std::tie(launch.channel_, launch.warden_end_) = TRY(MakeSocketPair());
  return launch;
}

std::vector<uint16_t> NetworkLaunch::LoopbackPorts() const {
  if (!IsAllowlist(config_.policy())) return {};
  std::vector<uint16_t> ports = AllowedPorts(config_.policy(), std::string(kLocalhost));
  ports.push_back(static_cast<uint16_t>(config_.proxy_port()));
  return ports;
}

Result<> NetworkLaunch::OpenEntrances() {
  if (!config_.own_namespace()) return {};
  listener_ = TRY(ListenOnLoopback(static_cast<uint16_t>(config_.proxy_port())));
  namespace_ = TRY(PrepareNamespace());
  return {};
}

Result<> NetworkLaunch::FillInfoDirectory(int directory, const std::string& path,
                                          Environment& environment) {
  if (!program_.empty()) SetProxyVariables(config_, program_, environment);
  if (trust_.variables.empty()) return {};
  bundle_.Reset(openat(directory, kBundleFile, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444));
  if (!bundle_) return FailWithErrno("cannot create", kBundleFile);
  const bool has_broker = !config_.secrets().empty();
  SetTrustVariables(trust_, JoinPath(path, kBundleFile), has_broker, environment);
  SetBrokerVariables(config_, environment);
  if (has_broker) return {};  // the gateway writes the bundle, with its own authority
  const UniqueFd bundle = std::move(bundle_);
  return WriteAll(bundle.get(), BundleOf(trust_));
}

Result<> NetworkLaunch::StartGateway() {
  const UniqueFd channel = std::move(channel_);
  if (!channel) return {};
  warden_end_.Reset();
  std::vector<int> descriptors{listener_.socket.get()};
  for (const UniqueFd& fd : namespace_) descriptors.push_back(fd.get());
  if (bundle_) descriptors.push_back(bundle_.get());
  SetSocketTimeout(channel.get(), kGatewayStartSeconds);
  TRY(SendFrame(channel.get(), config_.SerializeAsString(), descriptors));
  if (!config_.start_at_once()) return {};
  const auto frame = ReceiveFrame(channel.get());
  v1::ControlResponse answer;
  if (!frame || !answer.ParseFromString(frame->bytes)) {
    return Fail("the network gateway did not start", "install Safehouse again");
  }
  if (!answer.error().empty()) return Fail(answer.error(), answer.fix());
  return {};
}

}  // namespace safehouse
