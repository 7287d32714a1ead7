// snowgun: takes ids, takes them apart, and operates daemons.
#include "tools/cli/admin/commands.h"
#include "tools/cli/doctor/doctor.h"
#include "tools/cli/ids/commands.h"
#include "tools/cli/setup/setup.h"
#include "tools/cli/status/status.h"

int main(int argc, char** argv) {
  using namespace snowgun;
  const Program program{"snowgun",
                        "Takes ids from Snowgun, takes them apart, and operates its daemons.",
                        {"snowgun get -n 5", "snowgun get | snowgun inspect", "snowgun status",
                         "snowgun get --help"}};
  return run_program(program, argc, argv, [](Command& command) {
    for (const auto add : {add_get, add_inspect, add_convert, add_bounds, add_verify, add_status,
                           add_table_commands, add_keys, add_doctor, add_setup}) {
      add(command);
    }
  });
}
