#include "cli/dashboard/helper/board.h"

#include "lib/base/clock.h"
#include "lib/policy/requests.h"

namespace safehouse::dashboard {
namespace {

const std::string& IdOf(const v1::RunningSession& session) {
  return session.summary().started().id();
}
const std::string& IdOf(const v1::AccessRequest& request) { return request.id(); }

// The item that is `steps` after the one with `id`, or null if that is gone.
template <typename Item>
const Item* Neighbour(const google::protobuf::RepeatedPtrField<Item>& items, const std::string& id,
                      int steps) {
  for (int i = 0; i < items.size(); ++i) {
    if (IdOf(items[i]) == id) return &items[(i + steps + items.size()) % items.size()];
  }
  return nullptr;
}

// True if a request would carry no warning. A hidden folder or ~/Library may hold a tool's login.
bool NeedsNoWarning(const v1::Denial& denial, std::string_view verb) {
  const std::string& fix = denial.fix();
  const bool is_plain = verb == "read" ? denial.rule() == "closed unless granted"
                                       : denial.rule().starts_with("not on the allowlist");
  return is_plain && denial.cost().empty() && !denial.sensitive() &&
         IsAsciiWord(fix, " -_.:/~@+") && fix.find("/.") == std::string::npos &&
         fix.find("/Library") == std::string::npos;
}

}  // namespace

const v1::RunningSession* Board::session() const {
  return Neighbour(overview_.sessions(), session_id_, 0);
}

const v1::AccessRequest* Board::request() const {
  return Neighbour(overview_.requests(), request_id_, 0);
}

bool Board::TakesAnswers(Clock::time_point now) const { return now - shown_at_ >= kGuardTime; }

void Board::Show(const v1::AccessRequest& request, Clock::time_point now) {
  request_id_ = request.id();
  session_id_ = request.session();
  shown_at_ = now;
}

void Board::Update(v1::Overview latest, Clock::time_point now) {
  // A request keeps the screen while something waits for it, so that no key lands on another.
  const bool is_stale = request() != nullptr && request()->expires_micros() < NowMicros();
  const v1::Overview before = std::exchange(overview_, std::move(latest));
  for (const v1::AccessRequest& one : overview_.requests()) {
    const v1::AccessRequest* earlier = Neighbour(before.requests(), one.id(), 0);
    const bool is_new = earlier == nullptr || earlier->expires_micros() != one.expires_micros();
    const bool is_held = one.expires_micros() > NowMicros();
    if (is_held && (request() == nullptr || (is_stale && is_new))) Show(one, now);
  }
  if (request() == nullptr && !overview_.requests().empty()) Show(overview_.requests(0), now);
  if (session() == nullptr && request() == nullptr && !overview_.sessions().empty()) {
    session_id_ = IdOf(*overview_.sessions().rbegin());
  }
}

void Board::StepSession(int steps) {
  unconfirmed_ = {};
  if (const auto* next = Neighbour(overview_.sessions(), session_id_, steps))
    session_id_ = IdOf(*next);
}

void Board::StepRequest(Clock::time_point now) {
  if (const auto* next = Neighbour(overview_.requests(), request_id_, 1)) Show(*next, now);
}

Strings Board::LatestFix() const {
  if (session() == nullptr) return {};
  Strings latest;
  for (const auto& record : session()->denials()) {
    const Strings words = SplitList(record.denial().fix(), ' ');
    if (words.size() == 6 && words[1] == "allow" && words[5] == session_id_ &&
        NeedsNoWarning(record.denial(), words[2])) {
      latest.assign(words.begin() + 1, words.end());
    }
  }
  return latest;
}

Strings Board::Press(int key, Clock::time_point now) {
  const Unconfirmed first = std::exchange(unconfirmed_, {});
  // A grant, unlike a stop, must have been on the screen for long enough to be read.
  if (first.key == key && (key == 'x' || now - first.time >= kGuardTime)) return first.command;
  if (key == 'x' && session() != nullptr) {
    unconfirmed_ = {key, now, {"sessions", "stop", session_id_}};
    message = Cat("Press x again to stop session ", session_id_);
    return {};
  }
  if (const Strings fix = LatestFix(); key == 'g' && !fix.empty()) {
    unconfirmed_ = {key, now, fix};
    message = Cat("Allow ", fix[1], " ", fix[2], "? Read it, and press g again.");
    return {};
  }
  const size_t choice =
      key > ' ' && key < 127 ? kAnswerKeys.find(static_cast<char>(key)) : kAnswerKeys.npos;
  if (choice == kAnswerKeys.npos || request() == nullptr || !request_fits) return {};
  if (!TakesAnswers(now)) {
    shown_at_ = now;  // whoever is still typing has not read it
    message = "That request has only just appeared. Read it, and press the key again.";
    return {};
  }
  shown_at_ = now;  // a key that is held down answers one request
  return {"requests", "answer", request_id_,
          std::string(ChoiceName(static_cast<v1::Choice>(choice)))};
}

}  // namespace safehouse::dashboard
