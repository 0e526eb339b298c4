#pragma once

#include <google/protobuf/arena.h>

#include <memory>

namespace safehouse {

// Owns a message whose parts are allocated together. A policy has thousands, and reading it is on
// the launch path.
template <typename Message>
class OnArena {
 public:
  Message& operator*() const { return *message_; }
  Message* operator->() const { return message_; }

 private:
  std::unique_ptr<google::protobuf::Arena> arena_ = std::make_unique<google::protobuf::Arena>();
  Message* message_ = Message::default_instance().New(arena_.get());
};

}  // namespace safehouse
