// The page at /. Its sources are in home/, and are built into the program.
#pragma once

#include "control/os/http_page.h"

namespace snowgun {

// Its policy lets the browser run no script but its own, and fetch from no other host.
HttpPage home_page();

}  // namespace snowgun
