// The transactions behind operators' commands. Each only ever raises a ceiling.
#pragma once

#include "core/lease/ledger.h"

namespace snowgun {

// Puts a ceiling of `time` on all of the stream's workers, held or free.
Transaction plan_advance(const Ledger& ledger, const StreamSpec& spec, UnixTime time);

// Starts a new generation in which nothing is issued at or before `floor`.
Transaction plan_recovery(const Ledger& ledger, UnixTime floor);

}  // namespace snowgun
