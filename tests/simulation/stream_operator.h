// An operator who reloads, renames, retires and advances streams, on one host at a time.
#pragma once

#include "tests/simulation/fleet.h"

namespace snowgun::simulation {

class StreamOperator {
 public:
  // An application needs `kept`, so that is never retired.
  StreamOperator(Fleet& fleet, std::string kept) : fleet_(fleet), kept_(std::move(kept)) {}

  void meddle();
  // Finishes any retirement that was interrupted.
  void settle();

 private:
  void rename();
  void reload(Host& host);
  void retire();
  void advance(Host& host);

  Fleet& fleet_;
  std::string kept_;
};

}  // namespace snowgun::simulation
