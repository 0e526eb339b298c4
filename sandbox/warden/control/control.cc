#include "sandbox/warden/control/control.h"

#include <poll.h>
#include <sys/socket.h>

#include <thread>

#include "lib/base/unix_socket.h"
#include "sandbox/warden/asking/proposals.h"
#include "sandbox/warden/control/inside.h"

namespace safehouse {
namespace {

using v1::AccessRequest;

// A session that opens more connections than this loses only its own `ask` and `why`.
constexpr int kMaxInsidePeers = 32;
constexpr int kLastRepliesMillis = 2000;

std::atomic<int> replies_owed = 0;

Result<> PrepareGrant(const v1::FileRule& rule, const Controlled& controlled) {
  TRY(controlled.backend.CheckGrant(rule));
  TRY(controlled.periods.Add(controlled.session.setup().state_directory(), rule));
  return controlled.backend.PrepareGrant(rule);
}

Result<Questions::TakeBack> GrantAsAnswered(const v1::AccessRequest& request,
                                            const Controlled& controlled) {
  const bool lasts = request.answer() != v1::CHOICE_ONCE;
  if (request.kind() == AccessRequest::HOST && lasts) {
    const v1::HostRule rule = TRY(HostRuleFor(request));
    TRY(controlled.backend.network().Grant(rule));
  }
  // For the rest, whoever asks again is told of the answer.
  if (!Contains(std::array{AccessRequest::READ, AccessRequest::WRITE, AccessRequest::SOCKET},
                request.kind()))
    return {};
  const v1::FileRule rule = FileRuleFor(request);
  TRY(PrepareGrant(rule, controlled));
  if (lasts) {
    controlled.session.AddRule(rule, /*granted_by_user=*/true);
    return {};
  }
  return [&controlled, &lent = controlled.session.LendRule(rule)] {
    controlled.session.TakeBackRule(lent);
    controlled.backend.EndGrant(lent);
  };
}

Result<> Carry(const v1::ControlRequest& request, const Controlled& controlled) {
  Session& session = controlled.session;
  if (request.has_grant_file()) {
    TRY(PrepareGrant(request.grant_file(), controlled));
    session.AddRule(request.grant_file(), /*granted_by_user=*/true);
    return {};
  }
  if (request.has_grant_host()) return controlled.backend.network().Grant(request.grant_host());
  if (request.has_answer()) {
    return session.questions().Answer(request.answer(), [&](const v1::AccessRequest& answered) {
      return GrantAsAnswered(answered, controlled);
    });
  }
  if (request.has_refused()) {
    session.recorder().NoteRecordedElsewhere(request.refused());
    if (auto wanted = ProposeForFile(controlled.backend, session, request.refused())) {
      (void)session.questions().Hold(std::move(*wanted), nullptr);
    }
    return {};
  }
  if (request.has_update_history()) {
    session.history().CatchUp(/*is_last=*/false);
    return {};
  }
  if (request.has_stop_grace_millis()) return {};
  return Fail("this session's warden cannot do that", "use --save, and start a new session");
}

void AnswerPeer(int peer, const Controlled& controlled) {
  const Result<Frame> frame = ReceiveFrame(peer);
  v1::ControlRequest request;
  if (!frame || !request.ParseFromString(frame->bytes)) return;
  // Whoever has given up waiting was told that it failed, so it must not take effect now.
  if (HasHungUp(peer)) return;
  v1::ControlResponse response;
  ++replies_owed;
  if (const Result<> done = Carry(request, controlled); !done) {
    response.set_error(done.error().cause);
    response.set_fix(done.error().fix);
  }
  (void)SendFrame(peer, response.SerializeAsString());
  --replies_owed;
  if (request.has_stop_grace_millis()) {
    controlled.session.Stop(std::chrono::milliseconds(request.stop_grace_millis()));
  }
}

}  // namespace

void ServeControl(UniqueFd outside, UniqueFd inside, const Controlled& controlled) {
  static std::atomic<int> inside_peers = 0;
  std::array<pollfd, 2> listeners{{{outside.get(), POLLIN, 0}, {inside.get(), POLLIN, 0}}};
  for (;;) {
    if (poll(listeners.data(), listeners.size(), -1) <= 0) continue;
    const bool is_inside = listeners[0].revents == 0;
    UniqueFd peer(accept(is_inside ? inside.get() : outside.get(), nullptr, nullptr));
    ExitIfShortOfDescriptors();
    if (!peer || (is_inside && inside_peers >= kMaxInsidePeers)) continue;
    SetSocketTimeout(peer.get(), 5);
    const int share = is_inside ? 1 : 0;
    inside_peers += share;
    try {
      std::thread([&controlled, is_inside, share, socket = std::move(peer)] {
        (is_inside ? AnswerInside : AnswerPeer)(socket.get(), controlled);
        inside_peers -= share;
      }).detach();
    } catch (const std::system_error&) {
      inside_peers -= share;  // the user is out of processes, and the caller sees the hang-up
    }
  }
}

void AwaitControlReplies() {
  for (int waited = 0; waited < kLastRepliesMillis && replies_owed > 0; ++waited) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace safehouse
