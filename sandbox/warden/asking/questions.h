#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <set>

#include "safehouse/v1/launch.pb.h"
#include "sandbox/warden/recorder/recorder.h"

namespace safehouse {

// One session's questions to the person, and the calls that wait for them. Questions leave through
// the spool, and answers come only through the control socket.
class Questions {
 public:
  // Gives the session what an answered request names. For CHOICE_ONCE it returns how to take that
  // back, if anything has to be.
  using TakeBack = std::function<void()>;
  using Grant = std::function<Result<TakeBack>(const v1::AccessRequest&)>;

  // Asked now and then while a call waits. A caller that cannot wait passes none.
  using IsInterrupted = std::function<bool()>;

  Questions(const v1::WardenSetup& setup, const v1::Policy& policy, Recorder& recorder)
      : setup_(setup), policy_(policy), recorder_(recorder) {}

  // False if Hold would certainly fail at once.
  bool MayHold() const;

  // Succeeds if the call may go on. Fails with EINTR if it was interrupted. It raises no question
  // while nobody can answer.
  Result<> Hold(v1::AccessRequest wanted, const IsInterrupted& is_interrupted);

  // The same for what a program asks for in so many words. Its question stays for later even if
  // nobody can answer now.
  Result<> AskFor(v1::AccessRequest wanted, const IsInterrupted& is_interrupted);

  Result<> Answer(const v1::RequestAnswer& answer, const Grant& grant);

  // True if a request of this kind got a yes for the whole session. An empty `target` is any.
  bool WasGranted(v1::AccessRequest::Kind kind, std::string_view target = {}) const;

  // A grant that was given once ends with the processes that use it first. So while there is one,
  // every access must be preceded by EndSpentPasses, and followed by NoteUse.
  bool has_passes() const { return has_passes_; }
  void EndSpentPasses();
  void NoteUse(const v1::AccessRequest& used);

 private:
  using Clock = std::chrono::steady_clock;

  struct Question {
    v1::AccessRequest request;
    Clock::time_point expires{};
    std::multiset<pid_t> waiting{};
  };
  // What the answer "once" leaves behind.
  struct Pass {
    v1::AccessRequest request;
    TakeBack take_back;
    Clock::time_point expires;
    std::set<pid_t> users{};  // 0 stands for a process that is not known
  };

  bool CanBeAnswered() const;
  Result<> Ask(v1::AccessRequest wanted, bool is_explicit, const IsInterrupted& is_interrupted);
  // These are called with the mutex held.
  bool UsePass(const v1::AccessRequest& wanted, bool claims);
  Result<std::shared_ptr<Question>> Raise(v1::AccessRequest wanted, bool is_explicit);
  Result<> Await(Question& question, const IsInterrupted& is_interrupted,
                 std::unique_lock<std::mutex>& lock);
  void Settle(const v1::AccessRequest& answered, TakeBack take_back);
  bool Record(const v1::AccessRequest& request);

  const v1::WardenSetup& setup_;
  const v1::Policy& policy_;
  Recorder& recorder_;
  std::atomic<bool> has_passes_ = false;
  std::mutex answer_mutex_;  // one answer at a time; a grant must not hold up the calls
  mutable std::mutex mutex_;
  std::condition_variable answered_;
  std::list<std::shared_ptr<Question>> open_;
  std::list<v1::AccessRequest> settled_;
  std::list<Pass> passes_;
  size_t held_calls_ = 0;
  Clock::time_point away_until_;
};

}  // namespace safehouse
