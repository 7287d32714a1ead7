// Gives a poll thread its CPU to itself, and memory that it will not have to wait for.
#pragma once

#include <string_view>
#include <vector>

namespace snowgun {

// Keeps the calling thread on these CPUs. Throws ConfigError, naming `setting`, if it may not.
void pin_thread(const std::vector<unsigned>& cpus, std::string_view setting);

// Moves each of the process's threads off these CPUs, and so those that they start later too.
// False, with no change, if the calling thread may use no other.
bool vacate_cpus(const std::vector<unsigned>& cpus);

// These map the program's code, and the calling thread's stack. Each would otherwise be mapped a
// page at a time, while requests wait.
void touch_code() noexcept;
void touch_stack() noexcept;

}  // namespace snowgun
