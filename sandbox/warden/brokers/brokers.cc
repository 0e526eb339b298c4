#include "sandbox/warden/brokers/brokers.h"

#include "lib/base/paths.h"
#include "lib/base/pipe.h"
#include "lib/base/quoting.h"
#include "lib/base/random.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/locations.h"
#include "lib/policy/fixes.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/secret_content.h"
#include "sandbox/guard/git_protocol.h"
#include "sandbox/guard/remote_url.h"
#include "sandbox/warden/asking/proposals.h"
#include "sandbox/warden/brokers/users_git.h"

namespace safehouse {
namespace {

// These records are past the recorder's own limits, since none may be dropped.
constexpr int kMostBrokerRecords = 100'000;

struct BrokerMemory {
  std::mutex mutex;
  std::map<std::string, std::set<std::string>> created_refs;  // by URL
  int records = 0;
} broker_memory;

class BrokerCall {
 public:
  BrokerCall(const v1::BrokerRequest& request, const Bridges& bridges, UsersGit git)
      : bridges_(bridges), git_(std::move(git)), service_(request.service()) {
    *job_.mutable_request() = request;
    *job_.mutable_policy() = policy_.git();
    git_.AddSettings(job_);
  }

  // False if it is left to the session's own programs.
  Result<bool> Admit() {
    if (service_ == v1::BrokerRequest::GITHUB) return AdmitGitHub();
    return IsForSigner() ? AdmitSigning() : AdmitRemote();
  }

  Result<> Run(int peer) {
    job_.set_scratch_directory(Cat(session_.setup().state_directory(), "/brokers/", RandomHex(8)));
    const std::string program =
        TRY(FindOwnProgram(IsForSigner() ? "safehouse-signer" : "safehouse-broker"));
    const UniqueFd control = TRY(Start(git_.BrokerSpec(program, url_), peer));
    for (v1::BrokerReport report;;) {
      const Result<Frame> frame = ReceiveFrame(control.get());
      if (!frame || !report.ParseFromString(frame->bytes)) return Fail("the broker failed");
      if (const auto& end = report.finished(); report.has_finished())
        return end.error().empty() ? Result<>() : Fail(end.error(), end.fix());
      const std::string why_not =
          report.has_event() ? Record(report.event()) : Ask(report.refusal());
      TRY(SendFrame(control.get(), why_not));
    }
  }

 private:
  bool IsForSigner() const {
    return service_ >= v1::BrokerRequest::SIGN_WITH_SSH &&
           service_ <= v1::BrokerRequest::PUBLIC_KEYS;
  }
  std::string_view Action() const {
    return IsForSigner()                           ? "sign"
           : service_ == v1::BrokerRequest::GITHUB ? "call"
           : service_ == v1::BrokerRequest::PUSH   ? "push"
                                                   : "reach";
  }

  bool IsOn(Feature feature) const {
    return HasFeature(policy_, feature) ||
           session_.questions().WasGranted(v1::AccessRequest::FEATURE, NameOf(feature));
  }

  Result<> Obtain(Feature feature, const std::string& attempted) const {
    if (HasFeature(policy_, feature)) return {};
    v1::Denial offer;
    SuggestFeature(policy_, NameOf(feature), session_.id(), offer);
    v1::AccessRequest wanted =
        MakeRequest(v1::AccessRequest::FEATURE, std::string(NameOf(feature)), {0, "git"});
    wanted.set_attempted(attempted);
    wanted.set_cost(offer.cost());
    return ObtainFeature(bridges_, feature, std::move(wanted), Action());
  }

  // An approved remote needs no listing, but a rule against its host holds.
  static bool IsRefused(const HostVerdict& verdict) {
    return !verdict.allowed && verdict.reason != HostVerdict::Reason::kNotListed;
  }

  bool AdmitGitHub() {
    job_.mutable_policy()->clear_remotes();
    for (const std::string& url : policy_.git().remotes()) {
      const std::string host = RemoteUrl::Parse(url).value_or(RemoteUrl()).host;
      if (!IsRefused(DecideHost(policy_.network(), {GitHubApiHost(host)})))
        job_.mutable_policy()->add_remotes(url);
    }
    return HasFeature(policy_, Feature::kGh);
  }

  Failure Refuse(const std::string& target, const std::string& rule, const std::string& fix) const {
    v1::Denial denial;
    denial.set_target(target);
    denial.set_rule(rule);
    denial.set_fix(fix);
    session_.Record(Caller(), Action(), denial);
    return Fail(rule, fix);
  }
  Actor Caller() const { return {0, service_ == v1::BrokerRequest::GITHUB ? "gh" : "git"}; }

  Result<bool> AdmitSigning() const {
    if (service_ == v1::BrokerRequest::PUBLIC_KEYS) return IsOn(Feature::kGitSign);
    const bool has_key = service_ == v1::BrokerRequest::SIGN_WITH_SSH
                             ? HasModule(policy_, "ssh")
                             : session_.CanRead(JoinPath(policy_.home(), ".gnupg"));
    const bool is_users = job_.request().subject() == TextAt(job_.settings(), "user.email");
    if (has_key && (!is_users || !IsOn(Feature::kGitSign))) return false;
    // It may be some test's commit, whose key the stand-in has not found.
    if (!is_users) {
      (void)Refuse(
          job_.request().subject(),
          "only what is in your own name is signed, and a project's user.email does not count",
          "set it with `git config --global`, or in an includeIf for its gitdir");
      return false;
    }
    TRY(Obtain(Feature::kGitSign, "a commit or tag"));
    return true;
  }

  Result<bool> AdmitRemote() {
    const bool is_for_push =
        service_ == v1::BrokerRequest::PUSH || service_ == v1::BrokerRequest::LFS_UPLOAD;
    url_ = git_.FindRemote(job_.request().subject(), is_for_push);
    job_.set_url(WithoutCredentials(url_));
    const RemoteUrl remote =
        RemoteUrl::Parse(url_.empty() ? job_.request().subject() : url_).value_or(RemoteUrl());
    // A session that was given the known hosts was meant to run ssh itself.
    const bool has_means =
        job_.request().has_own_means() ||
        (!remote.is_http && session_.CanRead(JoinPath(policy_.home(), ".ssh/known_hosts")));
    if (url_.empty() && (has_means || !IsOn(Feature::kGitRemote))) return false;
    if (url_.empty()) {
      return Refuse(remote.Repository(), "that is none of this project's approved remotes",
                    "add it as a remote; then the person can run `safehouse policy approve`, and "
                    "start a new session");
    }
    if (has_means && !IsOn(Feature::kGitRemote)) return false;
    const Endpoint server = TRY(ParseServerUrl(job_.url()));
    const HostVerdict verdict = DecideHost(policy_.network(), server);
    if (IsRefused(verdict)) {
      const v1::Denial denial =
          ExplainHostDenial(policy_.network(), server, verdict, policy_.home(), session_.id());
      session_.Record({0, "git"}, "connect", denial);
      return Fail(Cat("cannot reach ", server.ToString(), ": ", denial.rule()), denial.fix());
    }
    TRY(Obtain(Feature::kGitRemote, remote.Repository()));
    const std::lock_guard lock(broker_memory.mutex);
    for (const std::string& ref : broker_memory.created_refs[job_.url()])
      job_.add_created_refs(ref);
    return true;
  }

  // Returns the broker's control socket.
  Result<UniqueFd> Start(const ProcessSpec& spec, int peer) const {
    auto [control, brokers_control] = TRY(MakeSocketPair());
    const auto [sessions_data, brokers_data] = TRY(MakeSocketPair());
    const Pipe errors = TRY(MakePipe());
    // The stand-in reads them only at the end.
    for (const UniqueFd* end : {&errors.read_end, &errors.write_end})
      fcntl(end->get(), F_SETFL, O_NONBLOCK);
    TRY(bridges_.watchdog.StartOutside(
        spec, {brokers_data.get(), brokers_control.get(), errors.write_end.get()}));
    TRY(SendFrame(control.get(), job_.SerializeAsString()));
    v1::InsideResponse started;
    started.set_is_over_http(job_.url().starts_with("http"));
    TRY(SendFrame(peer, started.SerializeAsString(), {sessions_data.get(), errors.read_end.get()}));
    return std::move(control);
  }

  std::string Ask(const v1::BrokerReport::Refusal& refusal) const {
    v1::AccessRequest wanted = MakeRequest(v1::AccessRequest::ACTION, refusal.deed(), Caller());
    wanted.clear_choices();
    for (const v1::Choice choice : {v1::CHOICE_ONCE, v1::CHOICE_NO}) wanted.add_choices(choice);
    wanted.set_cost(Cat("It is done as you: ", refusal.rule()));
    const Result<> asked = refusal.may_ask()
                               ? session_.questions().Hold(std::move(wanted), bridges_.has_gone)
                               : Fail("no answer can allow that");
    if (asked) return "";
    (void)Refuse(refusal.deed(), refusal.rule(),
                 refusal.may_ask()
                     ? "the person can do it themselves, or say yes in `safehouse dashboard`"
                     : "none: do this outside the sandbox");
    return Printable(Cat("Safehouse: ", refusal.rule(), "; ", asked.error().cause));
  }

  std::string Record(v1::Event event) const {
    if (event.has_brokered()) {
      session_.recorder().RecordDetail(std::move(event));
      return "";
    }
    if (event.has_signature()) event.mutable_signature()->set_repository(policy_.workdir());
    const std::lock_guard lock(broker_memory.mutex);
    for (const v1::RefUpdate& update : event.push().updates()) {
      std::set<std::string>& created = broker_memory.created_refs[job_.url()];
      if (update.outcome() == "ok" && IsNullId(update.old_id())) created.insert(update.ref());
      if (update.outcome() == "ok" && IsNullId(update.new_id())) created.erase(update.ref());
    }
    broker_memory.records += 1 + event.push().updates_size();
    return broker_memory.records <= kMostBrokerRecords &&
                   session_.recorder().RecordAtOnce(std::move(event))
               ? ""
               : "it cannot be put on record: the disk is full, or the session has done this too "
                 "often";
  }

  const Bridges& bridges_;
  Session& session_ = bridges_.session;
  const v1::Policy& policy_ = session_.policy();
  const UsersGit git_;
  v1::BrokerJob job_;
  std::string url_;  // with any login that the user's settings put in it
  const v1::BrokerRequest::Service service_;
};

}  // namespace

Result<v1::InsideResponse> ServeBroker(const v1::BrokerRequest& request, int peer,
                                       const Bridges& bridges) {
  BrokerCall call(request, bridges, TRY(UsersGit::Read(bridges.session)));
  v1::InsideResponse response;
  response.set_is_not_brokered(!TRY(call.Admit()));
  if (!response.is_not_brokered() && request.service() != v1::BrokerRequest::CHECK_REMOTE)
    TRY(call.Run(peer));
  return response;
}

}  // namespace safehouse
