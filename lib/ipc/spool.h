#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"
#include "safehouse/v1/events.pb.h"

// How events travel from a warden to the daemon. The warden only ever appends to a file, so it
// does not care whether a daemon is running; the daemon stores its read offset in the transaction
// that stores the events, so each arrives exactly once.
//
// A spool is the line "safehouse-spool 1", then records: four bytes of length, little-endian, and
// a v1::Event. The warden holds an exclusive flock on it for as long as it lives.
//
// Some disk space past the spool's end is kept allocated. If the disk fills, that holds the count
// of what could not be written, the user's grants, and last of all the session's end.
namespace safehouse {

std::string SessionsDirectory(std::string_view state_directory);
std::string SpoolPath(std::string_view state_directory, std::string_view session);
std::string ControlSocketPath(std::string_view state_directory, std::string_view session);

// A FIFO that the daemon creates and reads. After appending, a warden writes its session's id and
// a newline there. A ring can be lost, so the daemon also looks at start and before it answers.
std::string DoorbellPath(std::string_view state_directory);

class SpoolWriter {
 public:
  // The file appears under its name only once it is locked and holds `started`, into which an
  // `encoded_policy` is merged.
  static Result<SpoolWriter> Create(std::string_view state_directory, const v1::Event& started,
                                    std::string encoded_policy = {});

  // All of `events` or, on a full disk, none. The last decides how much of the reserve they get.
  Result<> Append(const std::vector<v1::Event>& events);

  // The caller ignores SIGPIPE.
  void RingDoorbell() const;

  // Goes on after the last whole record of a writer that has died, whose descriptor `file` is.
  static Result<SpoolWriter> Resume(std::string_view state_directory, const std::string& session,
                                    UniqueFd file);
  int descriptor() const { return file_.get(); }

  size_t size() const { return size_; }

 private:
  // Fails unless `spare` more bytes can be written afterwards.
  Result<> Write(std::string_view bytes, size_t spare);

  UniqueFd file_;
  std::string doorbell_;
  std::string session_;
  size_t size_ = 0;
  size_t allocated_ = 0;
};

struct SpoolBatch {
  std::vector<v1::Event> events;
  std::string encoded_policy;  // taken out of the spool's first event
  uint64_t next_offset = 0;
  bool more = false;  // stopped at `max_events`
};

// Reads whole records from `offset`, which is 0 or an earlier batch's next_offset, and moves
// `fd`'s position. Fails with EPROTONOSUPPORT for a newer format, and with EBADMSG if the first
// record to read is damaged.
Result<SpoolBatch> ReadSpool(int fd, uint64_t offset, size_t max_events);

// Ask before reading: if the warden was gone by then, the read has seen everything.
bool SpoolHasWriter(int fd);

}  // namespace safehouse
