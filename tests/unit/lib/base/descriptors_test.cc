#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <filesystem>
#include <future>

#include "lib/base/open_descriptors.h"
#include "lib/base/pipe.h"
#include "lib/base/process.h"
#include "lib/base/unix_socket.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

bool IsReadable(int fd, int timeout_millis) {
  pollfd wait{fd, POLLIN, 0};
  return poll(&wait, 1, timeout_millis) == 1;
}

// A sender that closes its copy of a socket as soon as it may.
class PassedDescriptor : public ::testing::Test {
 protected:
  PassedDescriptor() {
    std::tie(sender, receiver) = Must(MakeSocketPair());
    std::tie(passed, far_end) = Must(MakeSocketPair());
    sending = std::async(std::launch::async, [this] {
      Must(SendFrameAndAwaitReceipt(sender.get(), "hello", {passed.get()}));
      passed.Reset();
    });
    EXPECT_TRUE(IsReadable(receiver.get(), -1));
  }

  UniqueFd sender, passed, far_end;
  std::future<void> sending;
  UniqueFd receiver;  // closes first, which lets the sender go
};

TEST_F(PassedDescriptor, ArrivesWithoutItsReceipt) {
  const Frame frame = Must(ReceiveFrame(receiver.get()));
  sending.get();
  EXPECT_EQ(frame.bytes, "hello");
  ASSERT_EQ(frame.descriptors.size(), 1U);
  Must(SendFrame(far_end.get(), "still open"));
  EXPECT_EQ(Must(ReceiveFrame(frame.descriptors[0].get())).bytes, "still open");
}

TEST_F(PassedDescriptor, IsHeldUntilTheReceiptIsClosed) {
  std::array<char, 64> bytes{};
  alignas(cmsghdr) std::array<char, 64> control{};
  iovec into{bytes.data(), bytes.size()};
  msghdr message{};
  message.msg_iov = &into;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  ASSERT_GT(recvmsg(receiver.get(), &message, 0), 0);
  ASSERT_EQ(CMSG_FIRSTHDR(&message)->cmsg_len, CMSG_LEN(2 * sizeof(int)));
  const int* arrived = reinterpret_cast<const int*>(CMSG_DATA(CMSG_FIRSTHDR(&message)));
  UniqueFd receipt(arrived[1]);
  close(arrived[0]);

  // Only the sender's own copy keeps the socket open now. A sender that did not wait has long let
  // go of it by the time that a program has run.
  Must(CaptureProcess({.arguments = {"/bin/sh", "-c", ":"}}));
  EXPECT_FALSE(IsReadable(far_end.get(), 0));
  receipt.Reset();
  sending.get();
  EXPECT_EQ(ReceiveFrame(far_end.get()).error().system_code, EPIPE);
}

TEST_F(PassedDescriptor, IsLetGoWhenTheReceiverDies) {
  receiver.Reset();
  sending.get();
  EXPECT_EQ(ReceiveFrame(far_end.get()).error().system_code, EPIPE);
}

// So every sender on macOS waits for its receipt.
TEST(PassedDescriptors, AllGoThroughSendFrame) {
  Strings senders;
  for (const char* top : {"cli", "client", "daemon", "lib", "sandbox"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(SourcePath(top))) {
      if (ReadFile(entry.path()).value_or("").find("SCM_RIGHTS") != std::string::npos) {
        senders.push_back(entry.path().filename());
      }
    }
  }
  EXPECT_THAT(senders, ElementsAre("unix_socket.cc"));
}

TEST(PassedDescriptors, AFrameHoldsAHundred) {
  const auto [sender, receiver] = Must(MakeSocketPair());
  const Pipe pipe = Must(MakePipe());
  Frame frame;
  std::thread reader([&frame, socket = receiver.get()] { frame = Must(ReceiveFrame(socket)); });
  Must(SendFrame(sender.get(), "", std::vector(100, pipe.read_end.get())));
  reader.join();
  EXPECT_EQ(frame.descriptors.size(), 100U);
}

// Trying each number below the limit would miss the one that lies above it.
TEST(OpenDescriptors, AreClosedByTheirListWhateverTheLimit) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit low{100, 100};
    const bool ready = dup2(2, 60) == 60 && dup2(2, 61) == 61 && dup2(2, 200) == 200 &&
                       setrlimit(RLIMIT_NOFILE, &low) == 0;
    CloseListedDescriptorsFrom(61);
    const auto is_open = [](int fd) { return fcntl(fd, F_GETFD) >= 0; };
    _exit(ready && is_open(60) && !is_open(61) && !is_open(200) ? 0 : 1);
  }
  EXPECT_EQ(WaitForExit(child), 0);
}

}  // namespace
}  // namespace safehouse::test
