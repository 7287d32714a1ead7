// The doctor's checks of clocks, CPUs and the kernel.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/io_uring.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/timex.h>

#include "tools/cli/doctor/examination.h"

namespace snowgun {
namespace {

void check_clocks(Examination& exam) {
  const std::string cpu = exam.host.read("proc/cpuinfo");
  const bool invariant = cpu.find(" constant_tsc") != std::string::npos &&
                         cpu.find(" nonstop_tsc") != std::string::npos;
  exam.want(
      invariant, "TSC",
      invariant ? "invariant" : "not invariant, so time is counted with the slower clock_gettime",
      "in a virtual machine, start QEMU with: -cpu host,+invtsc");

  const std::string directory = "sys/devices/system/clocksource/clocksource0/";
  const std::string source = exam.host.read(directory + "current_clocksource");
  const bool offered =
      (' ' + exam.host.read(directory + "available_clocksource") + ' ').find(" tsc ") !=
      std::string::npos;
  exam.want(source == "tsc" || source == "arch_sys_counter", "clock source",
            source.empty() ? "unknown" : source,
            offered ? "echo tsc > /" + directory + "current_clocksource"
                    : "dmesg | grep -i tsc  # says why the kernel gave it up");

  // A copy of a host's files cannot say.
  if (!exam.host.is_this_host()) return;
  timex state{};  // with no modes set, the call only reads
  const bool synchronised = adjtimex(&state) >= 0 && (state.status & STA_UNSYNC) == 0;
  exam.want(synchronised, "time", synchronised ? "synchronised" : "not synchronised",
            "apt-get install chrony && systemctl enable --now chrony chrony-wait");
}

void check_cpus(Examination& exam) {
  const std::vector<unsigned>& cores = exam.config.dataplane.cores;
  if (cores.empty() || exam.config.dataplane.has_eal_option("--lcores")) return;
  const std::string directory = "sys/devices/system/cpu/";
  const auto online = exam.host.read_cpus(directory + "online");
  const auto isolated = exam.host.read_cpus(directory + "isolated");
  const bool spins = exam.config.dataplane.idle == Idle::spin;
  for (const unsigned core : cores) {
    const std::string own = fmt::format("{}cpu{}/", directory, core);
    const std::string topic = fmt::format("CPU {}", core);
    exam.need(online.contains(core), topic, online.contains(core) ? "online" : "absent or offline",
              exam.host.has(own) ? "echo 1 > /" + own + "online"
                                 : "lscpu --extended  # and choose dataplane.cores from these");
    if (!online.contains(core) || !spins) continue;
    exam.want(
        isolated.contains(core), topic,
        isolated.contains(core) ? "isolated" : "not isolated, so other tasks will interrupt it",
        add_kernel_arguments(
            fmt::format("isolcpus={0} nohz_full={0} rcu_nocbs={0}", fmt::join(cores, ","))));
    for (const unsigned sibling : exam.host.read_cpus(own + "topology/thread_siblings_list")) {
      if (sibling == core || !online.contains(sibling)) continue;
      const bool polls = std::ranges::count(cores, sibling) > 0;
      exam.want(!polls && isolated.contains(sibling), topic,
                fmt::format("shares its core with CPU {}", sibling),
                polls ? "lscpu --extended  # and list in dataplane.cores only one CPU of each core"
                      : fmt::format("echo 0 > /{}cpu{}/online", directory, sibling));
    }
    if (const std::string governor = exam.host.read(own + "cpufreq/scaling_governor");
        !governor.empty()) {
      exam.want(governor == "performance", topic, "frequency governor " + governor,
                "echo performance > /" + own + "cpufreq/scaling_governor");
    }
  }
}

void check_io_uring(Examination& exam) {
  const Driver driver = exam.config.dataplane.driver;
  if (driver != Driver::automatic && driver != Driver::io_uring) return;
  std::string problem;
  std::string remedy = "sysctl kernel.io_uring_disabled=0";
  if (exam.host.read("proc/sys/kernel/io_uring_disabled") == "2") {
    problem = "turned off";
  } else if (exam.host.is_this_host()) {
    io_uring_params wanted{.flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN};
    if (!File(static_cast<int>(syscall(SYS_io_uring_setup, 1, &wanted)))) {
      problem = errno == EINVAL ? "it needs Linux 6.1 or later" : "blocked: " + error_text();
      remedy = errno == EINVAL ? "apt-get install linux-image-amd64 && reboot"
                               : remedy + "  # in a container, allow it in the seccomp profile";
    }
  }
  (exam.*(driver == Driver::io_uring ? &Examination::need : &Examination::want))(
      problem.empty(), "io_uring", problem.empty() ? "available" : problem, remedy);
}

void check_state_dir(Examination& exam) {
  Path nearest = absolute(exam.config.state_dir);
  for (std::error_code unseen; !exists(nearest, unseen);) nearest = nearest.parent_path();
  struct statvfs disk {};
  const bool usable = is_directory(nearest) && access(nearest.c_str(), W_OK) == 0 &&
                      statvfs(nearest.c_str(), &disk) == 0 && disk.f_bavail > 0;
  exam.need(
      usable, "state directory",
      exam.config.state_dir.string() +
          (usable ? " can be written" : " cannot be written by this user, or its disk is full"),
      fmt::format("df '{0}'; ls -ld '{0}'", nearest.string()));
}

void check_addresses(Examination& exam) {
  for (const Endpoint& endpoint : exam.config.dataplane.listen) {
    if (endpoint.address.is_group()) {
      exam.want(false, "address", endpoint.address.text() + " is a group's, and not one host's",
                "$EDITOR the configuration  # and correct dataplane.listen");
    }
    if (endpoint.address.is_group() || exam.uses_dpdk()) continue;
    // On any free port, since a daemon may be running.
    const SocketAddress address = Endpoint{endpoint.address, 0}.socket_address();
    const File probe(socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    const bool own = bind(probe.get(), &address.any, address.size()) == 0;
    exam.need(own, "address",
              endpoint.address.text() + (own ? " is this host's" : " is not this host's"),
              "ip address  # and correct dataplane.listen");
  }
}

}  // namespace

void check_host(Examination& exam) {
  if (exam.host.is_this_host()) {
    check_state_dir(exam);
    check_addresses(exam);
  }
  check_clocks(exam);
  check_cpus(exam);
  check_io_uring(exam);
}

}  // namespace snowgun
