#include "sandbox/warden/asking/questions.h"

#include <csignal>

#include "lib/base/clock.h"
#include "lib/base/random.h"
#include "lib/ipc/answerers.h"
#include "lib/policy/requests.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxOpenQuestions = 8;
constexpr size_t kMaxAnswers = 1000;
constexpr size_t kMaxHeldCalls = 64;  // each has a thread
constexpr auto kLookInterval = 50ms;
// After a question has timed out, a search of HOME must not wait anew at every folder.
constexpr auto kAwayTime = 5min;
constexpr auto kUnusedPassTime = 5min;
constexpr auto kUsedPassTime = 10s;

Failure SaidNo() { return Fail("the person said no", "do without it, or talk to them"); }

Failure Unanswered(std::string_view why, const v1::AccessRequest& request) {
  const bool lasts = Contains(request.choices(), v1::CHOICE_SESSION);
  return Fail(Cat(why, "; the request stays open"),
              Cat("the person can run, outside the sandbox: safehouse requests answer ",
                  request.id(), " ", ChoiceName(lasts ? v1::CHOICE_SESSION : request.choices(0))));
}

Result<> OutcomeOf(const v1::AccessRequest& answered) {
  if (answered.answer() == v1::CHOICE_NO) return SaidNo();
  if (!answered.next_launch()) return {};
  return Fail("it is granted from the next launch on", "have the person start the session again");
}

}  // namespace

bool Questions::CanBeAnswered() const {
  return IsPresent(setup_.state_directory(), Answerer::kFollower) ||
         (policy_.ask().notify() && IsPresent(setup_.state_directory(), Answerer::kNotifier));
}

bool Questions::MayHold() const {
  return policy_.ask().enabled() && (has_passes_ || CanBeAnswered());
}

Result<> Questions::Hold(v1::AccessRequest wanted, const IsInterrupted& is_interrupted) {
  return Ask(std::move(wanted), /*is_explicit=*/false, is_interrupted);
}

Result<> Questions::AskFor(v1::AccessRequest wanted, const IsInterrupted& is_interrupted) {
  return Ask(std::move(wanted), /*is_explicit=*/true, is_interrupted);
}

Result<> Questions::Ask(v1::AccessRequest wanted, bool is_explicit,
                        const IsInterrupted& is_interrupted) {
  if (!policy_.ask().enabled()) {
    return Fail(
        Cat("asking is off (", DescribeOrigin(policy_.ask().disabled_by(), policy_.home()), ")"),
        "do without it, or talk to the person");
  }
  EndSpentPasses();
  std::unique_lock lock(mutex_);
  if (UsePass(wanted, /*claims=*/!is_explicit)) return {};
  // The latest answer counts.
  for (const v1::AccessRequest& earlier : settled_) {
    const bool is_no = earlier.answer() == v1::CHOICE_NO;
    // A no to a folder leaves room to ask for one file in it, with a reason.
    const bool is_other = is_no && (earlier.kind() != wanted.kind() ||
                                    (is_explicit && earlier.target() != wanted.target()));
    const bool refuses_it = is_no && earlier.target() == wanted.attempted();
    if (earlier.answer() != v1::CHOICE_ONCE && !is_other &&
        (refuses_it || Settles(earlier, wanted))) {
      return OutcomeOf(earlier);
    }
  }
  const pid_t caller = wanted.pid();
  const std::shared_ptr<Question> question = TRY(Raise(std::move(wanted), is_explicit));
  if (!is_interrupted || held_calls_ == kMaxHeldCalls ||
      (question->request.next_launch() && !is_explicit)) {
    return Unanswered("it cannot wait for an answer", question->request);
  }
  // `ask` ends before the grant is used, so a pass must not be bound to it.
  const auto place = is_explicit ? question->waiting.end() : question->waiting.insert(caller);
  ++held_calls_;
  Result<> outcome = Await(*question, is_interrupted, lock);
  --held_calls_;
  if (!is_explicit) question->waiting.erase(place);
  return outcome;
}

Result<std::shared_ptr<Questions::Question>> Questions::Raise(v1::AccessRequest wanted,
                                                              bool is_explicit) {
  const auto covers_it = [&](const auto& open) { return Settles(open->request, wanted); };
  const auto found = std::ranges::find_if(open_, covers_it);
  const bool is_heard = CanBeAnswered();
  std::shared_ptr<Question> question = found == open_.end() ? nullptr : *found;
  if (question) {
    // `ask` brings a question up again, with its reason.
    const bool is_stale =
        is_heard && policy_.ask().seconds() > 0 && Clock::now() >= question->expires;
    if (!is_explicit || (!is_stale && !question->request.reason().empty())) return question;
    question->request.set_reason(wanted.reason());
  } else if (!is_heard && !is_explicit) {
    return Fail("nobody can answer");
  } else if (open_.size() == kMaxOpenQuestions || settled_.size() >= kMaxAnswers) {
    return Fail("this session has asked too many questions",
                "have the person answer those in `safehouse requests`");
  } else {
    wanted.set_id(RandomHex(3));
    wanted.set_session(setup_.session().id());
    wanted.set_workdir(policy_.workdir());
    wanted.set_notify(policy_.ask().notify());
    question = std::make_shared<Question>(Question{std::move(wanted)});
  }
  const bool waits =
      is_heard &&
      (is_explicit || (Clock::now() >= away_until_ && !question->request.next_launch()));
  const std::chrono::seconds patience(waits ? policy_.ask().seconds() : 0);
  question->expires = Clock::now() + patience;
  question->request.set_expires_micros(NowMicros() + patience.count() * kMicrosPerSecond);
  if (!Record(question->request)) return Fail("cannot record the question", "free some disk space");
  if (found == open_.end()) open_.push_back(question);
  return question;
}

Result<> Questions::Await(Question& question, const IsInterrupted& is_interrupted,
                          std::unique_lock<std::mutex>& lock) {
  const bool was_expired = Clock::now() >= question.expires;
  while (question.request.answer() == v1::CHOICE_UNSPECIFIED) {
    if (!CanBeAnswered()) return Unanswered("nobody is there to answer", question.request);
    if (Clock::now() >= question.expires) {
      if (!was_expired) away_until_ = Clock::now() + kAwayTime;
      return Unanswered("nobody has answered yet", question.request);
    }
    if (is_interrupted()) return FailWithCode(EINTR, "stopped waiting");
    answered_.wait_for(lock, kLookInterval);
  }
  return OutcomeOf(question.request);
}

Result<> Questions::Answer(const v1::RequestAnswer& answer, const Grant& grant) {
  const std::lock_guard turn(answer_mutex_);
  std::unique_lock lock(mutex_);
  for (const v1::AccessRequest& earlier : settled_) {
    if (earlier.id() != answer.id()) continue;
    if (earlier.answer() == answer.choice()) return {};
    return Fail(Cat("request ", earlier.id(), " has been answered: ", ChoiceName(earlier.answer())),
                "`safehouse allow` can still grant it");
  }
  const auto found = std::ranges::find_if(
      open_, [&](const auto& open) { return open->request.id() == answer.id(); });
  if (found == open_.end())
    return Fail("the session has no such request", "see `safehouse requests`");
  v1::AccessRequest answered = (*found)->request;
  TRY(CheckChoice(answered, answer.choice()));
  answered.set_answer(answer.choice());
  lock.unlock();
  TakeBack take_back;
  if (answer.choice() != v1::CHOICE_NO && !answered.next_launch()) take_back = TRY(grant(answered));
  lock.lock();
  Settle(answered, std::move(take_back));
  return {};
}

void Questions::Settle(const v1::AccessRequest& answered, TakeBack take_back) {
  Pass pass{answered, std::move(take_back), Clock::now() + kUnusedPassTime};
  std::erase_if(open_, [&](const std::shared_ptr<Question>& open) {
    v1::AccessRequest& request = open->request;
    const bool is_no_to_other =
        answered.answer() == v1::CHOICE_NO && request.kind() != answered.kind();
    if (request.id() != answered.id() && (is_no_to_other || !Settles(answered, request)))
      return false;
    request.set_answer(answered.answer());
    Record(request);
    // Only what the person saw is remembered as granted.
    v1::AccessRequest& kept = settled_.emplace_front(answered);
    kept.set_id(request.id());
    pass.users.insert(open->waiting.begin(), open->waiting.end());
    return true;
  });
  away_until_ = {};
  answered_.notify_all();
  if (answered.answer() != v1::CHOICE_ONCE) return;
  if (!pass.users.empty()) pass.expires = Clock::now() + kUsedPassTime;
  passes_.push_back(std::move(pass));
  if (has_passes_.exchange(true)) return;
  try {
    std::thread([this] {
      for (; has_passes_; EndSpentPasses()) std::this_thread::sleep_for(5 * kLookInterval);
    }).detach();
  } catch (const std::system_error&) {
    return;  // the user is out of processes; the session's next call still ends the pass
  }
}

bool Questions::UsePass(const v1::AccessRequest& wanted, bool claims) {
  for (Pass& pass : passes_) {
    if (!Settles(pass.request, wanted)) continue;
    if (claims && pass.users.empty()) {
      pass.users.insert(wanted.pid());
      pass.expires = Clock::now() + kUsedPassTime;
    }
    return true;
  }
  return false;
}

void Questions::NoteUse(const v1::AccessRequest& used) {
  const std::lock_guard lock(mutex_);
  UsePass(used, /*claims=*/true);
}

void Questions::EndSpentPasses() {
  const std::lock_guard lock(mutex_);
  std::erase_if(passes_, [](const Pass& pass) {
    const auto has_ended = [](pid_t user) { return user > 0 && kill(user, 0) != 0; };
    const bool is_spent = Clock::now() >= pass.expires ||
                          (!pass.users.empty() && std::ranges::all_of(pass.users, has_ended));
    if (is_spent && pass.take_back) pass.take_back();
    return is_spent;
  });
  has_passes_ = !passes_.empty();
}

bool Questions::WasGranted(v1::AccessRequest::Kind kind, std::string_view target) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(settled_, [&](const v1::AccessRequest& request) {
    return request.kind() == kind && (target.empty() || request.target() == target) &&
           request.answer() != v1::CHOICE_ONCE && request.answer() != v1::CHOICE_NO;
  });
}

bool Questions::Record(const v1::AccessRequest& request) {
  v1::Event event;
  *event.mutable_request() = request;
  return recorder_.RecordAtOnce(std::move(event));
}

}  // namespace safehouse
