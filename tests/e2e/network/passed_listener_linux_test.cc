// macOS shuts down a socket that exists only in a message.
#include "tests/e2e/network/online_world.h"

namespace safehouse::test {
namespace {

using PassedDescriptorInASession = OnlineWorld;

TEST_F(PassedDescriptorInASession, TheWardenHoldsTheListenerUntilASlowGatewayHasIt) {
  const std::string gateway = world.prefix + "/libexec/safehouse/safehouse-gateway";
  ASSERT_EQ(rename(gateway.c_str(), (gateway + ".real").c_str()), 0);
  world.Write(gateway, Cat("#!/bin/sh\ncd ", world.project, R"(; echo $PPID >warden
      until [ -e loaded ]; do sleep 0.02; done; exec "$0.real")"),
              0755);
  StartSession(R"(awk '$4 == "0A" { print "socket:[" $10 "]"; exit }' /proc/net/tcp >listener
      curl -s api.example.test >answer; await end)",
               {"--allow-host=api.example.test"});
  AwaitFile("warden");
  AwaitFile("listener");
  const auto is_held = [&] {
    const std::string folder = Cat("/proc/", Trim(world.Read("warden")), "/fd/");
    return std::ranges::any_of(Must(ListDirectory(folder)), [&](const DirectoryEntry& fd) {
      return ReadLink(folder + fd.name).value_or("") + "\n" == world.Read("listener");
    });
  };
  EXPECT_TRUE(is_held());

  world.Write("loaded", "");
  AwaitFile("answer");
  EXPECT_EQ(world.Read("answer"), "hello from api.example.test\n");
  EXPECT_TRUE(Eventually([&] { return !is_held(); }));
}

}  // namespace
}  // namespace safehouse::test
