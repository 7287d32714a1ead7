// Shows that lease.pml is not safe merely because nothing happens in it. With WITNESS set to one of
// these, an assertion fails once an id is issued in that situation.

// Tick 1 is issued, then the event happens, then another tenure issues tick 2.
#define TAKEOVER 1    // an owner that is still serving is closed by another host
#define CLEAN_STOP 2  // the owner lowers its ceiling
#define CRASH 3       // of the owner
#define RECOVERY 4
#define LATE_CLAIM 5  // a delayed claim is applied
// Every host has a permit for the worker at once, so all but one of them have lost it unawares.
#define ALL_PERMITTED 6

#ifdef WITNESS
bool happened, witnessed;

#define note(event, condition) \
  happened = happened || WITNESS == event && issued[1] && !issued[2] && (condition)

inline witness() {
#if WITNESS == ALL_PERMITTED
  witnessed = true;
  for (i : 0 .. HOSTS - 1) { witnessed = witnessed && can_issue(keeper[i]) }
#else
  witnessed = happened && time == 2 && keeper[host].last_tick == 0;
#endif
  assert(!witnessed)
}
#else
#define note(event, condition) skip
#define witness() skip
#endif

// Without delays, a write that is noted when it is planned is sure to be applied.
#define WRITES_MAY_BE_DELAYED (WITNESS == 0 || WITNESS == LATE_CLAIM)
