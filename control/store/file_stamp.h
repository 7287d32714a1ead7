// What a copy or a restore of a file cannot keep: its inode, its birth time, and its directory's
// birth time. A file that holds its own stamp can tell that it is a copy. Renaming, chown, chmod
// and mounting the volume elsewhere change none of the three.
#pragma once

#include <string>

#include "control/os/files.h"

namespace snowgun {

struct StampedText {
  std::string text;      // without its stamp
  bool is_copy = false;  // it was written to another file than it was read from
};

// `object` is JSON with at least one field, and is about to be written to `file`.
std::string with_stamp(const std::string& object, const File& file, const File& directory);

// For text that was read from `file`. One with no stamp is taken for an original.
StampedText take_stamp(std::string object, const File& file, const File& directory);

}  // namespace snowgun
