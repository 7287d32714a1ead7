// The store in a state directory. The sealed file `state` holds the latest changes, and vouches for
// the length and checksum of a log that holds the older ones. So a commit is one small atomic
// replacement however many records there are, and a log that was cut short cannot pass for whole.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "control/store/state_dir.h"
#include "control/store/store.h"
#include "core/kv/memory_store.h"

namespace snowgun {

// Whether a store's files are there, sound or not.
bool has_file_store(const Path& state_dir);

// A copy cannot know what its original has issued since. Any write makes it an original.
enum class Copies : std::uint8_t { refused, accepted };

class FileStore final : public Store {
 public:
  // Throws Error if the files are damaged, or are a copy that is refused. Leases end with the
  // process, so none is loaded.
  explicit FileStore(const StateDir& directory, Copies copies = Copies::refused);

  StoreReply execute(const StoreRequest& request) override;

  // As it was opened.
  [[nodiscard]] bool is_copy() const noexcept { return is_copy_; }
  void make_original() { persist({}); }

 private:
  // With no value, a deletion.
  using Changes = std::map<std::string, std::optional<std::string>>;

  struct Log {
    std::uint64_t number = 0;
    std::size_t size = 0;
    std::uint32_t crc = 0;

    [[nodiscard]] std::string name() const { return "log." + std::to_string(number); }
  };

  Records load();
  void persist(const std::vector<Write>& writes);
  void move_recent_to_log();
  [[nodiscard]] Log append(Log log, const Changes& changes) const;

  const StateDir& directory_;
  Log log_;
  std::uint64_t sealed_log_number_ = 0;  // the log that `state` is known to name
  std::size_t compacted_size_ = 0;
  Changes recent_;
  std::size_t recent_size_ = 0;
  bool is_copy_ = false;
  MemoryStore memory_;
};

}  // namespace snowgun
