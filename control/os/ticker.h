// A thread that calls a function at an interval, until it is destroyed.
#pragma once

#include <functional>
#include <thread>

#include "core/base/times.h"

namespace snowgun {

// Returns false at once if a stop is, or gets, requested.
bool pause_for(Nanos span, const std::stop_token& stop);

std::jthread start_ticker(const char* name, Nanos interval, std::function<void()> tick);

}  // namespace snowgun
