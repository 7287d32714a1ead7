#include "control/store/right_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "control/os/system_clock.h"
#include "core/base/json_depth.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr const char* journal_name = "right";
constexpr const char* journal_draft_name = "right.new";
constexpr const char* ticks_name = "ticks";
constexpr std::size_t largest_journal = std::size_t{1} << 30;
constexpr std::size_t least_journal_growth = 64 << 10;

Path memory_directory() {
  const char* given = secure_getenv("RUNTIME_DIRECTORY");
  const auto paths = split(given != nullptr ? given : "", ":");
  return paths.empty() ? Path("/dev/shm") : Path(paths.front());
}

// Anyone can write in /dev/shm, and a forged right would repeat ids.
File open_private_directory(const Path& path) {
  struct statfs system {};
  if (statfs(path.parent_path().c_str(), &system) != 0) throw FileError("use", path.parent_path());
  if (system.f_type != TMPFS_MAGIC && system.f_type != RAMFS_MAGIC) {
    throw Error("{} is not in memory; set RUNTIME_DIRECTORY to a directory of a tmpfs",
                path.parent_path().string());
  }
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) throw FileError("make", path);
  File directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat found {};
  if (!directory || fstat(directory.get(), &found) != 0) throw FileError("open", path);
  if (found.st_uid != geteuid() || (found.st_mode & S_IWOTH) != 0)
    throw Error("another user may write in {}; remove it", path.string());
  return directory;
}

std::string line_of(const auto& writes) {
  nlohmann::json batch = nlohmann::json::object();
  for (const auto& write : writes) {
    if constexpr (requires { write.key; }) {
      batch[write.key] = write.value ? nlohmann::json(*write.value) : nlohmann::json();
    } else {
      batch[write.first] = write.second;
    }
  }
  return batch.dump() + '\n';
}

}  // namespace

RightFile::RightFile(const Path& state_dir, std::size_t cores) {
  struct stat state {};
  if (stat(state_dir.c_str(), &state) != 0) throw FileError("read", state_dir);
  path_ = memory_directory() / fmt::format("snowgun-{:x}-{:x}", state.st_dev, state.st_ino);
  directory_ = open_private_directory(path_);
  // A process that was killed may let go of the state directory a moment before this.
  for (int attempt = 1; flock(directory_.get(), LOCK_EX | LOCK_NB) != 0; ++attempt) {
    if (errno != EWOULDBLOCK || attempt == 50) throw FileError("lock", path_);
    std::this_thread::sleep_for(10ms);
  }
  map_ticks(cores);
}

void RightFile::map_ticks(std::size_t cores) {
  const File file(openat(directory_.get(), ticks_name, O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  struct stat found {};
  if (!file || fstat(file.get(), &found) != 0) throw FileError("open", path_ / ticks_name);
  const std::size_t count = std::max<std::size_t>(cores, found.st_size / sizeof(LastTick));
  const std::size_t bytes = count * sizeof(LastTick);
  // Or a core could meet a full file system.
  if (const int code = posix_fallocate(file.get(), 0, static_cast<off_t>(bytes)); code != 0)
    throw FileError("write", path_ / ticks_name, code);
  void* memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file.get(), 0);
  if (memory == MAP_FAILED) throw FileError("map", path_ / ticks_name);
  ticks_ = {static_cast<LastTick*>(memory), count};
  stamp_ = fmt::format("snowgun-right 1 {} {:x} {:x}", read_boot_id(), found.st_dev, found.st_ino);
}

RightFile::~RightFile() {
  munmap(ticks_.data(), ticks_.size_bytes());
  if (faccessat(directory_.get(), journal_name, F_OK, 0) == 0) return;
  unlinkat(directory_.get(), ticks_name, 0);
  rmdir(path_.c_str());
}

Records RightFile::read_journal() const {
  const File file(openat(directory_.get(), journal_name, O_RDONLY | O_CLOEXEC));
  Records records;
  try {
    std::string text = file ? read_all(file, path_ / journal_name, largest_journal) : "";
    // Nothing has relied on a line that a kill cut short.
    text.resize(text.rfind('\n') + 1);
    if (!text.starts_with(stamp_ + '\n')) return {};
    for (const auto line : split(std::string_view(text).substr(stamp_.size()), "\n")) {
      const auto batch = nlohmann::json::parse(is_shallow_json(line) ? line : "");
      for (const auto& [key, value] : batch.items()) {
        records.erase(key);
        if (!value.is_null()) records.emplace(key, value.get<std::string>());
      }
    }
  } catch (const std::exception&) {
    return {};
  }
  return records;
}

std::optional<Resumption> RightFile::open(const StoreChoice& store, HostState& host_state,
                                          const CoreLinks& links) {
  UnixTime last_tick;
  for (const LastTick& each : ticks_) last_tick = std::max(last_tick, each.time.load());
  auto found = open_right(read_journal(), last_tick, store, host_state);
  if (!found) erase_journal();
  for (LastTick& each : ticks_) each.time = found ? host_state.ceiling : UnixTime{};
  for (std::size_t core = 0; core < links.size(); ++core)
    links[core]->keep_last_tick_in(ticks_[core].time);
  return found;
}

void RightFile::write(const std::vector<Write>& writes, bool replaces) {
  if (replaces) records_.clear();
  for (const Write& each : writes) {
    records_.erase(each.key);
    if (each.value) records_.emplace(each.key, *each.value);
  }
  if (records_.empty()) return erase_journal();
  try {
    if (journal_ && !replaces && size_ < rewrite_at_) {
      const std::string line = line_of(writes);
      write_all(journal_, path_ / journal_name, line, size_);
      size_ += line.size();
    } else if (boot_now() >= try_again_at_) {
      rewrite_journal();
    }
  } catch (const Error& error) {
    erase_journal();
    trouble_ = error.what();
    try_again_at_ = boot_now() + 5s;
  }
}

void RightFile::rewrite_journal() {
  const int directory = directory_.get();
  File draft(openat(directory, journal_draft_name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!draft) throw FileError("write", path_ / journal_name);
  const std::string text = stamp_ + '\n' + line_of(records_);
  write_all(draft, path_ / journal_name, text);
  if (renameat(directory, journal_draft_name, directory, journal_name) != 0)
    throw FileError("replace", path_ / journal_name);
  journal_ = std::move(draft);
  size_ = text.size();
  rewrite_at_ = 2 * size_ + least_journal_growth;
  trouble_.clear();
}

// A right that is out of date could repeat ids, so the process must not go on beside one.
void RightFile::erase_journal() {
  const bool is_emptied = journal_ && ftruncate(journal_.get(), 0) == 0;
  journal_ = {};
  unlinkat(directory_.get(), journal_draft_name, 0);
  const bool is_gone = unlinkat(directory_.get(), journal_name, 0) == 0 || errno == ENOENT;
  SNOWGUN_CHECK(is_emptied || is_gone);
}

}  // namespace snowgun
