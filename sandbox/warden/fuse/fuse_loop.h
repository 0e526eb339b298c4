#pragma once

struct fuse_session;

namespace safehouse {

// Serves requests on this thread until the tree is unmounted.
void ServeUntilUnmounted(fuse_session* fuse);

}  // namespace safehouse
