// Keeps the right to resume in a directory of a file system in memory, under a lock. The file
// `right` is a journal of writes, one batch to a line. The cores write their last ticks into
// `ticks`.
#pragma once

#include <sys/mman.h>

#include <memory>

#include "control/os/files.h"
#include "core/keeper/right_keeper.h"

namespace snowgun {

class RightFile final : public RightStorage {
 public:
  // For the daemon that has this state directory. It is under $RUNTIME_DIRECTORY, or else in
  // /dev/shm. Throws Error if that is not in memory, is not ours alone, or is in use.
  RightFile(const Path& state_dir, std::size_t cores);
  // The cores must have stopped. If there is no right, it leaves nothing behind.
  ~RightFile() override;

  // Takes what the last process left, as open_right() does, and erases it if that is no right. From
  // then on the cores keep their last ticks here.
  std::optional<Resumption> open(const StoreChoice& store, HostState& host_state,
                                 const CoreLinks& links);

  void write(const std::vector<Write>& writes, bool replaces) override;
  // Why there is no right just now, if the last write failed.
  [[nodiscard]] const std::string& trouble() const noexcept { return trouble_; }

 private:
  struct alignas(cache_line) LastTick {
    std::atomic<UnixTime> time;
  };

  void map_ticks(std::size_t cores);
  [[nodiscard]] Records read_journal() const;
  void rewrite_journal();
  void erase_journal();

  Path path_;
  File directory_;
  std::span<LastTick> ticks_;
  std::string stamp_;  // the journal's first line, which ties it to this boot and to those ticks
  Records records_;
  File journal_;  // unless it is to be written anew
  std::size_t size_ = 0;
  std::size_t rewrite_at_ = 0;
  std::string trouble_;
  BootTime try_again_at_;
};

}  // namespace snowgun
