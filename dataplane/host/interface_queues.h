// The queues of a kernel interface. AF_XDP gets the frames of only those that it has opened.
#pragma once

#include <string>

namespace snowgun {

// How many it receives on; 0 if its driver does not say.
unsigned receive_queues_of(const std::string& interface);

}  // namespace snowgun
