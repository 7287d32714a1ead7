// What `snowgun status` shows of several hosts.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/status/survey.h"

namespace snowgun {

// Throws Json::exception if some status lacks a field.
std::string cluster_view(const std::vector<SurveyedHost>& hosts,
                         const std::vector<std::string>& overlaps);

}  // namespace snowgun
