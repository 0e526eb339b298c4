#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "sandbox/warden/linux/session_context.h"

namespace safehouse {

// Records a wish for something that the host has and the session's mounts leave out: a device, or a
// name in a private tree such as /tmp. The kernel says only that there is no such file.
class HiddenPaths {
 public:
  HiddenPaths(SessionContext& context, const Descriptors& private_trees)
      : context_(context), private_trees_(private_trees) {}

  // `thread` asks for `path`, which may be any path. `program` is its name after a coming exec.
  void Consider(pid_t thread, v1::Operation operation, std::string_view label,
                const std::string& path, std::string_view program = {});

  // With FUSE the warden is not shown reads, so it looks at what a program is asked to work on.
  void ConsiderArguments(pid_t thread, std::string_view program, const Strings& arguments);

  // Before the session's last record.
  void SettleAll();

 private:
  struct Wish {
    Actor actor;
    std::string label;
    v1::Operation operation;
    std::string tree;
  };

  bool SessionHasItsOwn(const std::string& tree, const std::string& path) const;
  // A file in /tmp goes with its session, and the next one may well look for it.
  bool WasLeftByLastSession(const std::string& path);
  void RememberLeftovers() const;
  void Settle(const std::string& path);

  SessionContext& context_;
  const Descriptors& private_trees_;
  std::recursive_mutex mutex_;
  std::set<std::string> seen_;
  std::optional<Strings> left_before_;
  std::map<std::string, Wish> waiting_;
};

}  // namespace safehouse
