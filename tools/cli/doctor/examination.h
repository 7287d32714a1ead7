// What the doctor's checks share: the configuration, a way to read the host, and their findings.
#pragma once

#include "control/config/config.h"
#include "core/base/text.h"
#include "dataplane/host/needs.h"

namespace snowgun {

struct Finding {
  // A warning costs speed or safety of timestamps; a failure stops the daemon, now or in time.
  enum class Level : std::uint8_t { ok, warning, failure };

  Level level;
  std::string topic;
  std::string text;
  std::string remedy;
};

struct Examination {
  const Config& config;
  HostFiles host;
  std::vector<Finding> findings;

  [[nodiscard]] bool uses_dpdk() const { return config.dataplane.driver == Driver::dpdk; }
  [[nodiscard]] bool uses_xdp() const { return config.dataplane.driver == Driver::xdp; }

  void want(bool holds, std::string topic, std::string text, const std::string& remedy) {
    findings.push_back({holds ? Finding::Level::ok : Finding::Level::warning, std::move(topic),
                        std::move(text), holds ? "" : remedy});
  }
  void need(bool holds, std::string topic, std::string text, const std::string& remedy) {
    want(holds, std::move(topic), std::move(text), remedy);
    if (!holds) findings.back().level = Finding::Level::failure;
  }
};

void check_host(Examination& exam);
void check_nics(Examination& exam);
// `file` is the configuration's.
void check_service(Examination& exam, const Path& file);
void check_the_store(Examination& exam);

}  // namespace snowgun
