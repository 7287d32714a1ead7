#include "control/store/file_store.h"

#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "control/os/system_clock.h"
#include "core/base/crc32c.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

using Json = nlohmann::json;

constexpr const char* state_file = "state";
constexpr std::size_t max_recent_size = 16 << 10;
constexpr std::size_t min_size_to_compact = 1 << 20;
constexpr std::size_t max_log_size = std::size_t{2} << 30;
constexpr std::size_t records_per_line = 1024;

template <class Iterator>
Json to_object(Iterator from, Iterator to) {
  Json object = Json::object();
  for (; from != to; ++from) object[from->first] = from->second ? Json(*from->second) : Json();
  return object;
}

void apply_object(const Json& object, Records& records) {
  for (const auto& [key, value] : object.items()) {
    if (value.is_null()) {
      records.erase(key);
    } else {
      records[key] = value.get<std::string>();
    }
  }
}

}  // namespace

bool has_file_store(const Path& state_dir) {
  return access((state_dir / state_file).c_str(), F_OK) == 0;
}

FileStore::FileStore(const StateDir& directory, Copies copies)
    : directory_(directory), memory_(load()) {
  if (!is_copy_ || copies == Copies::accepted) return;
  throw Error(
      "the store in {0} is a copy: its files are not the ones that the daemon wrote. It would "
      "repeat whatever its original has issued since. If it was restored from a backup, run "
      "`snowgun store recover --config FILE --state-dir {0}`. If it was moved here after its "
      "daemon had stopped, and the original will never serve again, run `snowgun store moved "
      "--config FILE --state-dir {0}`. If it is for a second host, empty the directory, give this "
      "host its own workers and counter starts, and run `snowgun store init`",
      directory_.path().string());
}

Records FileStore::load() {
  const auto body = directory_.read_sealed(state_file);
  if (!body) return {};
  is_copy_ = body->is_copy;
  Records records;
  try {
    const Json state = Json::parse(body->text);
    const Json& log = state.at("log");
    log_ = {log.at("number"), log.at("size"), log.at("crc")};
    sealed_log_number_ = log_.number;
    if (log_.size > 0) {
      const std::string bytes = read_all(directory_.open_file(log_.name(), O_RDONLY),
                                         directory_.path() / log_.name(), max_log_size);
      // Anything past the sealed size is an append that was never committed.
      const std::string_view committed = std::string_view(bytes).substr(0, log_.size);
      if (committed.size() != log_.size || crc32c(committed) != log_.crc) {
        throw directory_.damaged(log_.name(), "its length or checksum is wrong");
      }
      for (const auto line : split(committed, "\n")) apply_object(Json::parse(line), records);
    }
    apply_object(state.at("recent"), records);
    for (const auto& [key, value] : state.at("recent").items()) {
      recent_[key] = value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
    }
  } catch (const Json::exception& error) {
    throw directory_.damaged(state_file, error.what());
  }
  recent_size_ = body->text.size();
  for (const auto& [key, value] : records) compacted_size_ += key.size() + value.size();
  return records;
}

StoreReply FileStore::execute(const StoreRequest& request) {
  try {
    return memory_.execute(request, boot_now(), [this](const auto& writes) { persist(writes); });
  } catch (const FileError& error) {
    return StoreReply::failure(error.what(), error.out_of_space());
  }
}

// If this throws, the members still describe what was committed, and so does the disk, with or
// without these writes.
void FileStore::persist(const std::vector<Write>& writes) {
  if (recent_size_ > max_recent_size) move_recent_to_log();
  Changes recent = recent_;
  for (const Write& write : writes) {
    if (write.value && write.lease == LeaseId::none) {
      recent[write.key] = write.value;
    } else if (log_.size == 0) {
      recent.erase(write.key);
    } else {
      recent[write.key] = std::nullopt;
    }
  }
  const Json log{{"number", log_.number}, {"size", log_.size}, {"crc", log_.crc}};
  const std::string body =
      Json{{"log", log}, {"recent", to_object(recent.begin(), recent.end())}}.dump() + '\n';
  directory_.write_sealed(state_file, body);
  recent_ = std::move(recent);
  recent_size_ = body.size();
  while (sealed_log_number_ < log_.number) directory_.remove(Log{sealed_log_number_++}.name());
}

void FileStore::move_recent_to_log() {
  if (log_.size < std::max(min_size_to_compact, 4 * compacted_size_)) {
    log_ = append(log_, recent_);
  } else {
    Changes everything;
    for (const auto& [key, value] : memory_.records()) {
      if (!memory_.is_leased(key)) everything.emplace_hint(everything.end(), key, value);
    }
    log_ = append({.number = log_.number + 1}, everything);
    compacted_size_ = log_.size;
  }
  recent_.clear();
  recent_size_ = 0;
}

FileStore::Log FileStore::append(Log log, const Changes& changes) const {
  std::string lines;
  for (auto from = changes.begin(); from != changes.end();) {
    auto to = from;
    for (std::size_t taken = 0; to != changes.end() && taken < records_per_line; ++taken) ++to;
    lines += to_object(from, to).dump() + '\n';
    from = to;
  }
  // Only an empty log may be made: one that has vanished must not come back full of holes.
  const int flags = log.size == 0 ? O_WRONLY | O_CREAT | O_TRUNC : O_WRONLY;
  write_synced(directory_.open_file(log.name(), flags), directory_.path() / log.name(), lines,
               log.size);
  if (log.size == 0) directory_.sync();
  return {log.number, log.size + lines.size(), crc32c(lines, log.crc)};
}

}  // namespace snowgun
