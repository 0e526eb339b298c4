#pragma once

#include <functional>

#include "lib/ipc/daemon_client.h"
#include "safehouse/v1/requests.pb.h"

namespace safehouse {

// A follower outlives a daemon that is killed.
inline Result<> WatchRequests(const v1::WatchRequest& watch,
                              const std::function<Result<>(const v1::Overview&)>& receive) {
  DaemonClient daemon = TRY(DaemonClient::Connect());
  for (int losses = 0;; ++losses) {
    Result<> outcome = daemon.Stream<v1::Overview>(
        "safehouse.v1.Requests/Watch", watch, receive,
        watch.follow() ? DaemonClient::kNoTimeout : DaemonClient::kDefaultTimeoutSeconds);
    // The next launch starts a notifier again, so that one need not start a daemon.
    if (outcome || outcome.error().system_code != ECONNRESET || watch.only_notify() ||
        losses == 20) {
      return outcome;
    }
  }
}

}  // namespace safehouse
