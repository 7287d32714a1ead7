// Renames, merges and retires stored streams. None lets a name begin again lower.
#pragma once

#include "core/admin/editor.h"

namespace snowgun {

struct TimeLimits {
  UnixTime now;     // a host whose cover ends later may be serving
  UnixTime latest;  // that the stream may be made to wait for
};

// Makes these names those of one stored stream. If they belong to several, as after a rename with
// no alias, one is raised past the others, which become its aliases. Returns the keys of those.
// Throws Error if more than one is being served, or one has a ceiling after `latest`.
std::vector<std::string> unite_names(StoreEditor& store, const std::vector<std::string>& names,
                                     const StreamIdentity& identity, const TimeLimits& times);

// Deletes a stream's ranges or counters, and keeps their highest point. Returns its key. Throws
// Error if a host may serve it; or, without `force`, if it has a ceiling after `latest`.
std::string retire_stream(StoreEditor& store, const std::string& name, const TimeLimits& times,
                          bool force);

}  // namespace snowgun
