#include "control/store/state_dir.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdio>
#include <future>
#include <thread>

#include "core/base/crc32c.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr std::size_t max_sealed_size = 64 << 20;
constexpr std::size_t most_framing_bytes = 128;  // of a seal and a stamp
constexpr const char* host_state_file = "host";
constexpr const char* spare_file = "host.spare";
constexpr std::string_view seal_magic = "snowgun-state";
constexpr std::string_view seal_format = "1";

// A process that has just been killed holds its lock until the kernel has taken it apart.
constexpr int lock_attempts = 50;
constexpr Nanos lock_pause = 10ms;

std::string draft_of(const std::string& name) { return name + ".new"; }

std::string seal_of(std::string_view body) {
  return fmt::format("{} {} {} {:08x}", seal_magic, seal_format, body.size(), crc32c(body));
}

// Each new directory's entry is synced, or a power cut could take the state away with it.
void make_directory(const Path& path, mode_t mode) {
  std::error_code ignored;
  if (exists(path, ignored) || path == path.root_path()) return;
  make_directory(path.parent_path(), 0755);
  if (mkdir(path.c_str(), mode) != 0 && errno != EEXIST)
    throw FileError("make the directory", path);
  const File parent(open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (parent && fsync(parent.get()) != 0) throw FileError("write", path.parent_path());
}

}  // namespace

StateDir::StateDir(Path path) : path_(std::move(path)) {
  const Path full = absolute(path_).lexically_normal();
  make_directory(full.has_filename() ? full : full.parent_path(), 0700);
  directory_ = File(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory_) throw FileError("open the state directory", path_);
  for (int attempt = 1; flock(directory_.get(), LOCK_EX | LOCK_NB) != 0; ++attempt) {
    if (errno != EWOULDBLOCK) throw FileError("lock", path_);
    if (attempt == lock_attempts) {
      throw Error(
          "the state directory {} is in use by another daemon; stop that one, or "
          "choose another directory",
          path_.string());
    }
    std::this_thread::sleep_for(lock_pause);
  }
}

StateDir::StateDir(Path path, Unlocked /*tag*/)
    : path_(std::move(path)), directory_(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (!directory_) throw FileError("open the state directory", path_);
}

// So that a daemon which has stopped leaves no rename for a power cut to undo.
StateDir::~StateDir() {
  if (has_written_) fsync(directory_.get());
}

File StateDir::open_if_there(const std::string& name) const {
  File file(openat(directory_.get(), name.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  if (!file && errno != ENOENT) throw FileError("read", path_ / name);
  return file;
}

// A draft that is not whole was never synced, so nothing has relied on it.
std::optional<StampedText> StateDir::read_whole_draft(const std::string& name) const {
  const File file = open_if_there(draft_of(name));
  const std::string bytes = file ? read_all(file, path_ / draft_of(name), max_sealed_size) : "";
  const std::size_t line_end = bytes.find('\n');
  if (line_end == std::string::npos) return std::nullopt;
  std::string body = bytes.substr(line_end + 1);
  if (bytes.substr(0, line_end) != seal_of(body)) return std::nullopt;
  return take_stamp(std::move(body), file, directory_);
}

std::optional<StampedText> StateDir::read_sealed(const std::string& name) const {
  auto draft = read_whole_draft(name);
  const File file = open_if_there(name);
  if (!file) return draft;
  std::string body = unseal(name, read_all(file, path_ / name, max_sealed_size));
  return draft ? draft : take_stamp(std::move(body), file, directory_);
}

std::string StateDir::sealed_for(const File& file, const std::string& body) const {
  const std::string stamped = with_stamp(body, file, directory_);
  return seal_of(stamped) + '\n' + stamped;
}

std::string StateDir::unseal(const std::string& name, const std::string& bytes) const {
  const std::size_t line_end = bytes.find('\n');
  if (line_end == std::string::npos) throw damaged(name, "it is cut short");
  const std::string_view seal(bytes.data(), line_end);
  std::string body = bytes.substr(line_end + 1);
  if (seal == seal_of(body)) return body;

  const auto words = split(seal, " ");
  if (words.size() > 1 && words[0] == seal_magic &&
      to_unsigned(words[1]) > to_unsigned(seal_format)) {
    throw Error("{} has format {}, and this version reads format {}; upgrade Snowgun",
                (path_ / name).string(), words[1], seal_format);
  }
  throw damaged(name, "its length or checksum is wrong");
}

// The draft and its name are synced at once, so a write waits for the disk only once. The rename
// needs no sync: until one comes, a power cut leaves a whole draft, which is read in the file's
// place.
void StateDir::write_sealed(const std::string& name, const std::string& body) const {
  const std::string draft = draft_of(name);
  if (read_whole_draft(name)) promote_draft(name);
  const File file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
  try {
    auto naming = std::async(std::launch::async | std::launch::deferred, [this] { sync(); });
    write_synced(file, path_ / draft, sealed_for(file, body));
    naming.get();
  } catch (const Error&) {
    remove(draft);
    throw;
  }
  promote_draft(name);
}

void StateDir::promote_draft(const std::string& name) const {
  if (renameat(directory_.get(), draft_of(name).c_str(), directory_.get(), name.c_str()) != 0)
    throw FileError("replace", path_ / name);
  has_written_ = true;
}

HostState StateDir::read_host_state() const {
  const auto body = read_sealed(host_state_file);
  if (!body) return {};
  auto host_state = decode<HostState>(body->text, (path_ / host_state_file).string());
  // A file store has a stamp of its own, and no copy of it serves until an operator has spoken.
  if (body->is_copy && host_state.store != file_store_name) host_state.become_copy();
  return host_state;
}

void StateDir::write_host_state(const HostState& host_state) const {
  write_sealed(host_state_file, encode(host_state) + '\n');
}

std::optional<std::string> StateDir::write_host_state_with_spare(
    const HostState& host_state) const {
  const std::string body = encode(host_state) + '\n';
  try {
    write_sealed(host_state_file, body);
  } catch (const FileError& error) {
    if (!error.out_of_space() || !swap_in_spare(body)) throw;
    return error.what();
  }
  reserve_spare(body.size() + most_framing_bytes);
  return std::nullopt;
}

// Failing here only means that a full disk will stop the host.
void StateDir::reserve_spare(std::size_t size) const {
  struct stat spare {};
  if (fstatat(directory_.get(), spare_file, &spare, 0) == 0 &&
      static_cast<std::size_t>(spare.st_size) >= size)
    return;
  try {
    posix_fallocate(open_file(spare_file, O_WRONLY | O_CREAT).get(), 0, static_cast<off_t>(size));
  } catch (const FileError&) {
    // The next save tries again.
  }
}

// Writing over blocks that a file has, and exchanging two names, need no room. Nothing ever reads
// the spare, so it does not matter where this is cut short.
bool StateDir::swap_in_spare(const std::string& body) const {
  // Without this sync, an exchange that failed to reach the disk would leave us writing over the
  // state itself.
  if (read_whole_draft(host_state_file) || fsync(directory_.get()) != 0) return false;
  const File file(openat(directory_.get(), spare_file, O_WRONLY | O_CLOEXEC | O_NOFOLLOW));
  if (!file) return false;
  const std::string bytes = sealed_for(file, body);
  if (ftruncate(file.get(), static_cast<off_t>(bytes.size())) != 0) return false;
  write_synced(file, path_ / spare_file, bytes);
  return renameat2(directory_.get(), spare_file, directory_.get(), host_state_file,
                   RENAME_EXCHANGE) == 0 &&
         fsync(directory_.get()) == 0;
}

File StateDir::open_file(const std::string& name, int flags) const {
  File file(openat(directory_.get(), name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file) throw FileError(flags == O_RDONLY ? "read" : "write", path_ / name);
  struct stat owner {};
  if ((flags & O_CREAT) != 0 && geteuid() == 0 && fstat(directory_.get(), &owner) == 0 &&
      owner.st_uid != 0 && fchown(file.get(), owner.st_uid, owner.st_gid) != 0) {
    throw FileError("set the owner of", path_ / name);
  }
  return file;
}

void StateDir::remove(const std::string& name) const {
  unlinkat(directory_.get(), name.c_str(), 0);
}

void StateDir::sync() const {
  if (fsync(directory_.get()) != 0) throw FileError("write", path_);
}

// The other file is a witness of what the damaged one held, so it must stay.
Error StateDir::damaged(const std::string& name, std::string_view how) const {
  const bool is_memory = name == host_state_file;
  return Error(
      "the state file {} is damaged: {}. It has been left as it is, since starting afresh could "
      "repeat ids. Move only the file `{}` out of the directory{}; see \"A damaged state "
      "directory\" in the manual's page on recovery",
      (path_ / name).string(), how, is_memory ? host_state_file : "state",
      is_memory ? "" : ", and run `snowgun store recover`");
}

HostState host_state_if_readable(const Path& state_dir) {
  try {
    return StateDir(state_dir, StateDir::Unlocked{}).read_host_state();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace snowgun
