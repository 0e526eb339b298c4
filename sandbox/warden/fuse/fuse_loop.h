#pragma once

struct fuse_session;

namespace safehouse {

// Serves requests, on threads of its own, until the tree is unmounted.
void StartServing(fuse_session* fuse);

}  // namespace safehouse
