#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/message_lite.h>

#include <string>

namespace safehouse {

// Equal messages give equal bytes, whatever order their maps are in.
inline std::string CanonicalBytes(const google::protobuf::MessageLite& message) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream sink(&bytes);
    google::protobuf::io::CodedOutputStream stream(&sink);
    stream.SetSerializationDeterministic(true);
    [[maybe_unused]] const bool fits = message.SerializeToCodedStream(&stream);
  }
  return bytes;
}

}  // namespace safehouse
