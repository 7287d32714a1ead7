// The store's records and its conditional write, for lease.pml (core/ledger). Whatever takes a
// record as an argument is a macro, because an inline cannot reach the fields of such an argument.

#define NOBODY HOSTS  // a tenure's token is the number of its host

#define ABSENT 0
#define OPEN 1
#define CLOSED 2

#define max(a, b) ((a) > (b) -> (a) : (b))
#define min(a, b) ((a) < (b) -> (a) : (b))

typedef Tenure { byte state; byte ceiling }
typedef Holding { byte owner = NOBODY; byte ceiling }  // the ceiling is the inherited one

bool has_meta;
byte meta_floor;
Tenure tenures[HOSTS];
Holding holding;  // of the one worker that is watched

// It writes one tenure, and perhaps the stream's record or a first Meta.
typedef Transaction {
  byte token = NOBODY;  // NOBODY if there is no transaction here
  bool checks_tenure;
  bool writes_stream;
  bool writes_meta;
  Tenure old_tenure;  // the conditions
  Holding old_holding;
  Tenure new_tenure;
  Holding new_holding
}

Transaction request;           // empty between steps
Transaction delayed[DELAYED];  // sent, and not yet at the store

byte i;  // scratch, zero between steps

#define is_open(token) (tenures[token].state == OPEN)
#define has_owner (holding.owner != NOBODY)
#define ceiling_of_holding \
  (has_owner -> max(holding.ceiling, tenures[holding.owner].ceiling) : holding.ceiling)

#ifdef NO_CLOSE_BEFORE_TAKEOVER
#define is_held false  // the end of a lease is enough, and the store may report one at any time
#else
#define is_held (has_owner && tenures[holding.owner].state != CLOSED)
#endif

#define set_tenure(it, to_state, to_ceiling) it.ceiling = to_ceiling; it.state = to_state
#define set_holding(it, to_owner, to_ceiling) it.ceiling = to_ceiling; it.owner = to_owner
#define copy_tenure(to, from) set_tenure(to, from.state, from.ceiling)
#define copy_holding(to, from) set_holding(to, from.owner, from.ceiling)
#define same_tenure(a, b) (a.state == b.state && a.ceiling == b.ceiling)
#define same_holding(a, b) (a.owner == b.owner && a.ceiling == b.ceiling)

#define copy_transaction(to, from) \
  to.token = from.token; \
  to.checks_tenure = from.checks_tenure; \
  to.writes_stream = from.writes_stream; \
  to.writes_meta = from.writes_meta; \
  copy_tenure(to.old_tenure, from.old_tenure); copy_holding(to.old_holding, from.old_holding); \
  copy_tenure(to.new_tenure, from.new_tenure); copy_holding(to.new_holding, from.new_holding)

#define forget(it) \
  it.token = NOBODY; \
  it.checks_tenure = false; it.writes_stream = false; it.writes_meta = false; \
  set_tenure(it.old_tenure, ABSENT, 0); set_holding(it.old_holding, NOBODY, 0); \
  set_tenure(it.new_tenure, ABSENT, 0); set_holding(it.new_holding, NOBODY, 0)

#if DELAYED > 3
#error "any_delayed looks at three places at most"
#endif
#define any_delayed(test, of) (test(0, of) || test(DELAYED / 2, of) || test(DELAYED - 1, of))
#define is_for(place, of) (delayed[place].token == of)
#define may_open(place, of) \
  (is_for(place, of) && \
   (delayed[place].old_tenure.state == ABSENT || !delayed[place].checks_tenure))

// Once a tenure is deleted, a late or repeated opening can bring it back.
#define may_come_back(token) (keeper[token].state == OPENING || any_delayed(may_open, token))

// The real records hold numbers that only rise: the generation, and the counts of claims and of
// commits. So a write fails for good once a record that it depends on has been written. Forgetting
// such writes stands for those numbers, and leaves them without a bound.
#define forget_delayed_if(doomed) \
  for (i : 0 .. DELAYED - 1) { if :: doomed -> forget(delayed[i]) :: else fi }

inline write_tenure() {
  copy_tenure(tenures[request.token], request.new_tenure);
  // One that comes back may repeat its count, so then only its state and ceiling are compared.
  forget_delayed_if(is_for(i, request.token) && delayed[i].checks_tenure &&
                    !may_come_back(request.token))
}

inline write_stream() {
  copy_holding(holding, request.new_holding);
#if !defined(NO_CLAIM_COUNT) && !defined(NO_CONDITIONAL_CLAIM)
  forget_delayed_if(delayed[i].writes_stream)
#endif
}

inline write_meta(floor_to_write) {
  has_meta = true;
  meta_floor = floor_to_write;
#ifdef NO_META_CONDITION
  // Only openings go on, so that nothing passes here that its other conditions would have stopped.
  forget_delayed_if(delayed[i].old_tenure.state != ABSENT)
#else
  forget_delayed_if(true)
#endif
}

#define tenure_unchanged \
  (!request.checks_tenure || same_tenure(request.old_tenure, tenures[request.token]))
#ifdef NO_CONDITIONAL_CLAIM
#define stream_unchanged true
#else
#define stream_unchanged (!request.writes_stream || same_holding(request.old_holding, holding))
#endif

inline transact() {
  if
  :: tenure_unchanged && stream_unchanged ->
    write_tenure();
    if :: request.writes_stream -> write_stream() :: else fi;
    if :: request.writes_meta -> write_meta(0) :: else fi
  :: else -> printf("  the store refuses it\n")
  fi;
  forget(request)
}
