#include <openssl/evp.h>

#include <array>
#include <filesystem>

#include "lib/base/paths.h"
#include "lib/base/unix_socket.h"
#include "sandbox/brokers/remote/git_server.h"
#include "sandbox/guard/remote_url.h"

// The user's own git-lfs moves one object, from an empty repository that no session can reach.
namespace safehouse::broker {
namespace {

// A server need not check what it stores under a name.
Result<> ReceiveObject(const v1::BrokerRequest& request, const std::string& folder) {
  TRY(MakeDirectories(folder));
  std::error_code error;
  if (std::filesystem::space(folder, error).available / 2 < request.lfs_size())
    return Fail("the disk is too full for a copy of the LFS object", "free some space");
  const UniqueFd file = TRY(OpenFile(JoinPath(folder, request.lfs_object()), O_WRONLY | O_CREAT));
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(EVP_MD_CTX_new(),
                                                                     EVP_MD_CTX_free);
  EVP_DigestInit(hash.get(), EVP_sha256());
  uint64_t size = 0;
  TRY(ReadInPieces(kSessionSocket, [&](std::string_view bytes) {
    size += bytes.size();
    return size <= request.lfs_size() && WriteAll(file.get(), bytes) &&
           EVP_DigestUpdate(hash.get(), bytes.data(), bytes.size()) == 1;
  }));
  std::array<unsigned char, 32> digest{};
  EVP_DigestFinal(hash.get(), digest.data(), nullptr);
  if (ToHex({reinterpret_cast<const char*>(digest.data()), digest.size()}) == request.lfs_object())
    return {};
  return Fail("the LFS object does not match its id", "run `git lfs fsck`");
}

Result<> RecordUpload(const v1::BrokerJob& job, const char* outcome) {
  v1::Event event;
  event.mutable_push()->set_repository(TRY(RemoteUrl::Parse(job.url())).Repository());
  v1::RefUpdate& object = *event.mutable_push()->add_updates();
  object.set_ref("lfs");
  object.set_new_id(job.request().lfs_object());
  object.set_outcome(outcome);
  return PutOnRecord(event);
}

}  // namespace

Result<> ServeLfs(const v1::BrokerJob& job) {
  const std::string& id = job.request().lfs_object();
  const std::string& folder = job.scratch_directory();
  TRY(RunUsersTool({"git", "init", "--quiet", "--template=", folder}));
  TRY(RunUsersTool({"git", "remote", "add", "origin", job.url()}, "", folder));
  Strings command{"git", "-c", "core.hooksPath=.git/hooks", "-c", "lfs.storage=lfs", "lfs"};
  auto [pointer, input] = TRY(MakeSocketPair());
  const bool uploads = job.request().service() == v1::BrokerRequest::LFS_UPLOAD;
  if (uploads) {
    TRY(ReceiveObject(job.request(),
                      Cat(folder, "/.git/lfs/objects/", id.substr(0, 2), "/", id.substr(2, 2))));
    TRY(RecordUpload(job, "sent"));
    command.insert(command.end(), {"push", "--object-id", "origin", id});
  } else {
    command.emplace_back("smudge");
    TRY(WriteAll(pointer.get(), Cat("version https://git-lfs.github.com/spec/v1\noid sha256:", id,
                                    "\nsize ", job.request().lfs_size(), "\n")));
  }
  pointer.Reset();
  const pid_t lfs =
      TRY(StartProcess({.arguments = command,
                        .directory = folder,
                        .descriptors = {input.get(), uploads ? -1 : kSessionSocket}}));
  const bool is_done = WaitForExit(lfs) == 0;
  if (uploads) TRY(RecordUpload(job, is_done ? "ok" : "unknown"));
  if (is_done) return {};
  // Its messages may hold signed addresses, so the session does not get them.
  return Fail(Cat("git-lfs could not ", uploads ? "upload " : "download ", id),
              "run the same command outside the sandbox to see why");
}

}  // namespace safehouse::broker
