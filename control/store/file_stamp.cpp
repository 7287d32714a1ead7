#include "control/store/file_stamp.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace snowgun {
namespace {

// It counts only as the first field. A program that merely carries it along sorts it last.
constexpr std::string_view stamp_opening = R"({"written_to":")";
constexpr std::string_view stamp_closing = R"(",)";

// Each part is zero if the file system does not keep it.
using Stamp = std::array<std::uint64_t, 3>;

struct statx facts_of(const File& file) {
  struct statx facts {};
  if (statx(file.get(), "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &facts) != 0)
    throw FileError("examine", "the state directory");
  return facts;
}

std::uint64_t birth_in(const struct statx& facts) {
  if ((facts.stx_mask & STATX_BTIME) == 0) return 0;
  return facts.stx_btime.tv_sec * std::uint64_t{1'000'000'000} + facts.stx_btime.tv_nsec;
}

// The directory's birth shows a copy made of hard links. Its inode is not kept by every mount.
Stamp stamp_of(const File& file, const File& directory) {
  const struct statx facts = facts_of(file);
  return {facts.stx_ino, birth_in(facts), birth_in(facts_of(directory))};
}

}  // namespace

std::string with_stamp(const std::string& object, const File& file, const File& directory) {
  const auto [inode, born, directory_born] = stamp_of(file, directory);
  return fmt::format("{}{} {} {}{}{}", stamp_opening, inode, born, directory_born, stamp_closing,
                     std::string_view(object).substr(1));
}

StampedText take_stamp(std::string object, const File& file, const File& directory) {
  const std::size_t end = object.find(stamp_closing, stamp_opening.size());
  if (!object.starts_with(stamp_opening) || end == std::string::npos) return {std::move(object)};
  const auto parts =
      split(std::string_view(object).substr(stamp_opening.size(), end - stamp_opening.size()), " ");
  const Stamp found = stamp_of(file, directory);
  bool is_copy = false;
  for (std::size_t i = 0; i < std::min(parts.size(), found.size()); ++i) {
    const std::uint64_t written = to_unsigned(parts[i]).value_or(0);
    is_copy |= written != 0 && found[i] != 0 && written != found[i];
  }
  return {'{' + object.substr(end + stamp_closing.size()), is_copy};
}

}  // namespace snowgun
