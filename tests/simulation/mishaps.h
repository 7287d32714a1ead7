// An operator's accidents with disks, backups, names and clocks. Each is left to stand for a while,
// with ids being taken, and is then mended as the hosts' messages say.
#pragma once

#include "core/admin/store_life.h"
#include "tests/simulation/fleet.h"

namespace snowgun::simulation {

class Mishaps {
 public:
  // `clearance` is how far ahead recovery must put the ceilings. An application needs `kept`.
  Mishaps(Fleet& fleet, Nanos clearance, std::string kept)
      : fleet_(fleet), world_(fleet.world), clearance_(clearance), kept_(std::move(kept)) {}

  // For a fleet that has never begun a move.
  void tempt();

 private:
  struct DiskBackup {
    HostState host_state;
    Records records;  // of its file store
  };

  void lose_directory(Host& host);
  void restore_directory(Host& host, const DiskBackup& backup);
  void copy_directory(const Host& from, Host& to);
  void mount_twice(const Host& from, Host& to);
  void restore_in_haste(SimulatedStore& store);
  void recover_with_no_margin(SimulatedStore& store);
  void rename_with_no_alias(Host& host);
  void boot_far_ahead(Host& host);

  [[nodiscard]] bool is_at_home(const Host& host) const;
  [[nodiscard]] bool hosts_know_every_value() const;
  void restart_with(Host& host, const HostState& disk);
  void take_down(SimulatedStore& store);
  void recover(SimulatedStore& store, const HostState& host_state, ClusterId id,
               std::uint64_t margin, Nanos rest);
  void take_ids_for(Nanos span);

  Fleet& fleet_;
  World& world_;
  Nanos clearance_;
  std::string kept_;
  std::map<int, DiskBackup> backups_;  // by host
};

}  // namespace snowgun::simulation
