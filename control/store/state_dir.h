// A locked state directory, and its sealed files: versioned, checksummed, stamped, replaced
// atomically and synced. It is held by descriptor, so a directory that is deleted is not silently
// made anew.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "control/os/files.h"
#include "control/store/file_stamp.h"
#include "core/records/host_state.h"

namespace snowgun {

class StateDir {
 public:
  // Makes it if need be. Throws Error if another process has it.
  explicit StateDir(Path path);

  // Only for reading, beside a daemon that may be running.
  struct Unlocked {};
  StateDir(Path path, Unlocked /*tag*/);
  StateDir(const StateDir&) = delete;
  StateDir& operator=(const StateDir&) = delete;
  ~StateDir();

  // Nothing if there is no such file. Throws Error if it is damaged.
  [[nodiscard]] std::optional<StampedText> read_sealed(const std::string& name) const;
  // The body is a JSON object.
  void write_sealed(const std::string& name, const std::string& body) const;

  [[nodiscard]] HostState read_host_state() const;
  void write_host_state(const HostState& host_state) const;
  // The same, but it keeps a spare file, and if the disk is full it makes do with that. It then
  // returns the error that it got round.
  [[nodiscard]] std::optional<std::string> write_host_state_with_spare(
      const HostState& host_state) const;

  // With O_CREAT, a new file gets the directory's owner even if root makes it.
  [[nodiscard]] File open_file(const std::string& name, int flags) const;
  void remove(const std::string& name) const;
  void sync() const;

  [[nodiscard]] Error damaged(const std::string& name, std::string_view how) const;
  [[nodiscard]] const Path& path() const noexcept { return path_; }

 private:
  [[nodiscard]] File open_if_there(const std::string& name) const;
  [[nodiscard]] std::optional<StampedText> read_whole_draft(const std::string& name) const;
  [[nodiscard]] std::string sealed_for(const File& file, const std::string& body) const;
  [[nodiscard]] std::string unseal(const std::string& name, const std::string& bytes) const;
  void promote_draft(const std::string& name) const;
  void reserve_spare(std::size_t size) const;
  [[nodiscard]] bool swap_in_spare(const std::string& body) const;

  Path path_;
  File directory_;
  mutable std::atomic<bool> has_written_ = false;
};

// For commands that anyone who can reach the store may run. Empty if the directory is absent, or
// its state cannot be read.
HostState host_state_if_readable(const Path& state_dir);

}  // namespace snowgun
