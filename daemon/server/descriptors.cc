#include "daemon/server/descriptors.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <deque>

#include "lib/base/embedded.h"

namespace safehouse {

Result<> RegisterDescriptors() {
  static std::deque<std::string> files;  // the pool keeps pointers into these
  for (const auto& [name, bytes] : EmbeddedDescriptorSets()) {
    google::protobuf::FileDescriptorSet set;
    if (!set.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
      return Fail("the built-in service descriptors are damaged", "install Safehouse again");
    }
    for (const auto& file : set.file()) {
      const std::string& kept = files.emplace_back(file.SerializeAsString());
      google::protobuf::DescriptorPool::InternalAddGeneratedFile(kept.data(),
                                                                 static_cast<int>(kept.size()));
    }
  }
  return {};
}

}  // namespace safehouse
