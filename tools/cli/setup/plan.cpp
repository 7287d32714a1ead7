#include "tools/cli/setup/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "control/config/config.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "dataplane/host/default_route.h"
#include "dataplane/host/driver_packages.h"
#include "dataplane/host/needs.h"
#include "tools/cli/setup/core_choice.h"
#include "tools/cli/setup/drop_ins.h"

namespace snowgun {
namespace {

constexpr std::size_t most_nics = 8;
constexpr std::uint64_t fewest_huge_pages = 512;

PciNic find_nic(std::string_view written, const HostFiles& host) {
  for (const std::string& address : host.names_in("sys/bus/pci/devices")) {
    PciNic nic(host, address);
    if (address != full_pci_address(written) && !nic.interfaces().contains(std::string(written)))
      continue;
    if (!nic.is_network_card()) throw ConfigError("--nic: {} is not a network card", address);
    if (const auto name = default_route_among(nic.interfaces(), host)) {
      throw ConfigError(
          "--nic: {} carries this host's default route, and taking it could cut the host off; "
          "choose another port, or share this one with --driver xdp",
          quote(*name));
    }
    return nic;
  }
  throw ConfigError("--nic: there is no PCI device or interface {}; `lspci -D` lists the devices",
                    quote(written));
}

std::vector<PciNic> find_nics(const SetupWishes& wishes, const HostFiles& host) {
  std::vector<PciNic> nics;
  for (const std::string& list : wishes.nics) {
    for (const std::string_view written : split(list, ", ")) {
      PciNic nic = find_nic(written, host);
      if (std::ranges::count(nics, nic.address(), &PciNic::address) > 0)
        throw ConfigError("--nic: {} is named twice", nic.address());
      nics.push_back(std::move(nic));
      if (nics.size() > most_nics) throw ConfigError("--nic: name at most {}", most_nics);
    }
  }
  if (nics.empty())
    throw ConfigError("name the NIC with --nic, as in --nic 0000:3b:00.0; `lspci -D` lists them");
  return nics;
}

std::string eal_line(const std::vector<PciNic>& nics, const std::string& bond) {
  std::string line = "\"--in-memory\"";
  std::string members;
  for (const PciNic& nic : nics) {
    line += fmt::format(", \"-a\", \"{}\"", nic.address());
    members += ",member=" + nic.address();
  }
  if (nics.size() == 1 && bond.empty()) return line;
  // Only whoever set the switch up knows which.
  if (bond != "lacp" && bond != "active-backup")
    throw ConfigError("--bond: say how the NICs are bonded, \"lacp\" or \"active-backup\"");
  return fmt::format("{},\n       \"--vdev=net_bonding0,mode={}{}\"", line,
                     bond == "lacp" ? "4,xmit_policy=l34" : "1", members);
}

CoreChoice cores_near(const PciNic& nic, std::size_t wanted, const HostFiles& host,
                      SetupPlan& plan) {
  CoreChoice choice = choose_cores(host, nic.numa_node(), wanted > 0 ? wanted : usual_cores);
  const std::size_t found = choice.polling.size();
  if (found == 0)
    throw ConfigError("{} has no core near it but CPU 0's, which the kernel needs", nic.address());
  if (found < wanted) {
    throw ConfigError("--cores: beside CPU 0's, the number of cores near {} is {}", nic.address(),
                      found);
  }
  if (wanted == 0 && found < usual_cores) {
    plan.warnings.push_back(
        fmt::format("only one core will poll, since {} has no other near it", nic.address()));
  }
  return choice;
}

std::string kernel_arguments(const CoreChoice& cores, NicAccess access, const HostFiles& host) {
  // The kernel shares the pages out evenly, and only those on the NIC's node are of use.
  const std::size_t nodes = host.read_cpus("sys/devices/system/node/online").size();
  const std::uint64_t pages = nodes * megabytes_needed(cores.polling.size()) / 2;
  return fmt::format("{0}hugepagesz=2M hugepages={1} isolcpus={2} nohz_full={2} rcu_nocbs={2}",
                     access == NicAccess::vfio ? "intel_iommu=on iommu=pt " : "",
                     std::max(pages, fewest_huge_pages), fmt::join(cores.isolated, ","));
}

// Given two values of an argument, the kernel may take either, or both.
void warn_of_rivals(const std::string& arguments, const HostFiles& host, SetupPlan& plan) {
  const std::string booted = host.read("proc/cmdline");
  const std::vector<std::string_view> own = split(arguments, " ");
  for (const std::string_view word : split(booted, " ")) {
    const std::string_view key = word.substr(0, word.find('=') + 1);
    const auto sets_it = [&](std::string_view each) { return each.starts_with(key); };
    const auto ours = std::ranges::find_if(own, sets_it);
    if (key.empty() || ours == own.end() || *ours == word) continue;
    const std::set<unsigned> cpus = parse_cpus(word.substr(key.size()));
    if (!cpus.empty() && cpus == parse_cpus(ours->substr(key.size()))) continue;
    plan.warnings.push_back(
        fmt::format("the kernel was started with {}, and snowgun.cfg has another value; remove the "
                    "unwanted one",
                    quote(word)));
  }
}

// Notes what each NIC takes, and returns the packages.
std::set<std::string> plan_nics(const std::vector<PciNic>& nics, SetupPlan& plan) {
  std::set<std::string> packages;
  for (const PciNic& nic : nics) {
    if ((nic.access() == NicAccess::verbs) != (nics.front().access() == NicAccess::verbs))
      throw ConfigError("--nic: bond NVIDIA's NICs only with each other");
    if (nic.access() != NicAccess::verbs) {
      plan.to_bind.push_back(nic.address());
      packages.insert("driverctl");
    }
    if (const auto package = DriverPackage::of(nic)) {
      packages.insert(package->name());
    } else {
      plan.warnings.push_back(fmt::format(
          "DPDK's driver for {} is not known here; `apt-cache search librte-net` lists them",
          nic.address()));
    }
    if (nic.numa_node() != nics.front().numa_node()) {
      plan.warnings.push_back(
          fmt::format("{} is on another NUMA node than the cores", nic.address()));
    }
  }
  return packages;
}

}  // namespace

std::vector<Endpoint> addresses_to_serve(const std::vector<std::string>& written,
                                         Driver driver) try {
  if (written.empty()) return {};
  std::vector<Endpoint> endpoints = parse_listen(written, driver);
  for (const Endpoint& endpoint : endpoints) {
    if (endpoint.address.is_group())
      throw ConfigError("{} is a group's address; give the port its own", endpoint.address.text());
  }
  return endpoints;
} catch (const ConfigError& error) {
  throw ConfigError("--listen: {}", error.what());
}

std::string listen_line(const std::vector<Endpoint>& endpoints) {
  if (endpoints.empty()) return "# listen = \"ADDRESS\"  # the port's own, which no other host has";
  std::vector<std::string> quoted;
  quoted.reserve(endpoints.size());
  for (const Endpoint& endpoint : endpoints) quoted.push_back('"' + endpoint.text() + '"');
  return "listen = " + (quoted.size() == 1 ? quoted.front() : '[' + join(quoted) + ']');
}

SetupPlan plan_for_dpdk(const SetupWishes& wishes, const HostFiles& host) {
  const std::vector<PciNic> nics = find_nics(wishes, host);
  const PciNic& first = nics.front();
  const NicAccess access = first.access() == NicAccess::verbs ? NicAccess::verbs
                           : wishes.without_iommu             ? NicAccess::physical
                                                              : NicAccess::vfio;
  const std::string drop_in(drop_in_for(access));

  SetupPlan plan;
  const CoreChoice cores = cores_near(first, wishes.cores, host, plan);
  const std::string arguments = kernel_arguments(cores, access, host);
  warn_of_rivals(arguments, host, plan);
  // VFIO can do without an IOMMU too, but Debian 12's kernel is built without that.
  plan.driver = access == NicAccess::physical ? "uio_pci_generic" : "vfio-pci";
  const std::set<std::string> packages = plan_nics(nics, plan);
  if (access == NicAccess::physical && first.has_iommu()) {
    plan.warnings.push_back(fmt::format(
        "{} is behind an IOMMU, which may block it on UIO; leave out --no-iommu", first.address()));
  }
  if (wishes.listen.empty())
    plan.warnings.emplace_back(
        "--listen was not given, so dataplane.toml lacks the port's address");
  plan.files = {
      {"dataplane.toml",
       fmt::format("[dataplane]\ndriver = \"dpdk\"\neal = [{}]\n{}\ncores = [{}]\n",
                   eal_line(nics, wishes.bond),
                   listen_line(addresses_to_serve(wishes.listen, Driver::dpdk)),
                   fmt::join(cores.polling, ", "))},
      {"packages", join(packages, "\n") + '\n'},
      {"snowgun.cfg", fmt::format("GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX {}\"\n", arguments),
       "/etc/default/grub.d"},
      {drop_in, std::string(text_of_drop_in(drop_in)), drop_in_directory}};
  if (access != NicAccess::verbs) {
    std::string rules;
    for (const PciNic& nic : nics) rules += vfio_udev_rule(nic, access) + '\n';
    const std::filesystem::path file = udev_rules_file;
    plan.files.push_back({file.filename(), rules, file.parent_path()});
  }
  return plan;
}

}  // namespace snowgun
