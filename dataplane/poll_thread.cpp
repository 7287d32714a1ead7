#include "dataplane/poll_thread.h"

#include <link.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <span>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

// Empty if the thread has ended.
cpu_set_t allowed_without(pid_t thread, const std::vector<unsigned>& cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  sched_getaffinity(thread, sizeof set, &set);
  for (const unsigned cpu : cpus) CPU_CLR(cpu, &set);
  return set;
}

// The first object is the program itself. Linux before 5.14 refuses, and then maps on demand.
int map_first_object(dl_phdr_info* object, std::size_t /*size*/, void* /*unused*/) {
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
    madvise(reinterpret_cast<void*>(start / page * page), start % page + segment.p_memsz,
            MADV_POPULATE_READ);
  }
  return 1;
}

}  // namespace

void pin_thread(const std::vector<unsigned>& cpus, std::string_view setting) {
  if (cpus.empty()) return;
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const unsigned cpu : cpus) CPU_SET(cpu, &set);
  if (sched_setaffinity(0, sizeof set, &set) != 0) {
    throw ConfigError("CPU {} does not exist here, or this process may not use it; correct {}",
                      cpus.front(), setting);
  }
}

bool vacate_cpus(const std::vector<unsigned>& cpus) {
  const cpu_set_t others = allowed_without(0, cpus);
  if (CPU_COUNT(&others) == 0) return false;
  sched_setaffinity(0, sizeof others, &others);
  std::error_code without_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task", without_proc)) {
    const auto thread =
        static_cast<pid_t>(to_unsigned(entry.path().filename().native()).value_or(0));
    // DPDK pins its own threads, perhaps to nothing but a poll core.
    const cpu_set_t own = allowed_without(thread, cpus);
    sched_setaffinity(thread, sizeof own, CPU_COUNT(&own) > 0 ? &own : &others);
  }
  return true;
}

void touch_code() noexcept { dl_iterate_phdr(map_first_object, nullptr); }

[[gnu::noinline]] void touch_stack() noexcept {
  std::array<char, 128 << 10> stack;  // a batch of codes, the deepest call, needs under 20 KiB
  explicit_bzero(stack.data(), stack.size());
}

}  // namespace snowgun
