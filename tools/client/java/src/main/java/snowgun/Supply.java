package snowgun;

/** Keeps one stream or tenant supplied while it is in use: how many ids to ask for, and when. */
final class Supply extends Schedule.Task {
  private static final long IN_USE_FOR = 60 * Clock.SECOND;

  final StreamRecord record;
  final long tenant;
  final Link link;
  final Cache cache;
  final Calls calls;
  final Target target;
  long minHeld;
  boolean isOwn;
  boolean onlyForCalls; // its servers have refused it, or have few values left
  boolean gone;

  private final Supplies supplies;
  private final Options.Settings settings;
  private final Asker asker;
  private long usedAt = Clock.LONG_AGO;
  private long usedThen;
  private boolean inUse;

  Supply(Supplies supplies, StreamRecord record, long tenant, Link link) {
    this.supplies = supplies;
    this.record = record;
    this.tenant = tenant;
    this.link = link;
    settings = link.settings;
    cache = new Cache(link);
    calls = new Calls(this);
    target = new Target(cache, settings.cushion());
    asker = new Asker(this, null);
  }

  /** Serves the call now if it can. Otherwise the call waits. */
  void begin(Call call, long now) {
    call.beganAt = now;
    call.asker = call.kind == Call.Kind.AFTER ? new Asker(this, call) : asker;
    if (call.kind == Call.Kind.WARM_UP) {
      minHeld = settings.minHeld();
    }
    // The next look will find out what a call took, as it does for those that need no lock.
    if (cache.published != null && calls.isEmpty() && call.kind != Call.Kind.WARM_UP
        && calls.misuse(record.shape, call.kind) == null) {
      calls.serve(call, now);
      if (call.isDone()) {
        if (asker.wantsMore(now)) {
          link.schedule.run(this, now);
        }
        return;
      }
    }
    calls.queueOf(call).add(call);
    link.schedule.run(this, now);
  }

  void wake() {
    link.schedule.runBy(this, Clock.now());
  }

  /** Whether callers have used it since the last look. */
  boolean look(long now) {
    cache.look(now);
    boolean used = cache.used != usedThen || !calls.isEmpty();
    if (used) {
      usedAt = now;
      usedThen = cache.used;
      supplies.onUse(this);
    }
    return used;
  }

  void serve(long now) {
    look(now);
    calls.serve(now);
    boolean lately = now < usedAt + IN_USE_FOR || isOwn && usedAt != Clock.LONG_AGO;
    inUse = settings.prefetch() ? lately || minHeld > 0 : !calls.isEmpty();
    if (!inUse && !settings.prefetch()) {
      cache.clear();
    }
    cache.publish(inUse && settings.prefetch());
    record.setInUse(this, inUse);
    target.setStarved(!calls.line.isEmpty(), now);
  }

  @Override
  long run(long now) {
    if (gone) {
      return Clock.NEVER;
    }
    serve(now);
    long due = asker.ask(now);
    for (Call each : calls.forHighIds.toArray(new Call[0])) {
      due = Math.min(due, each.asker.ask(now));
    }
    if (inUse && settings.prefetch()) {
      long staleAt = cache.expiryBeyond(now + staleFor()) - staleFor();
      due = Math.min(due, Math.min(staleAt, target.nextLook(record.shape, now)));
    }
    return due;
  }

  /** Ids near the end of their life do not count, so that others arrive in time. */
  private long staleFor() {
    return settings.maxAge() / 4 + link.roundTrip();
  }

  /** How many ids to ask for beside those that are coming, if a call can be given the most. */
  long wanted(Shape shape, long coming, long most, long now) {
    boolean heldBack = cache.isHeldBack(now);
    // Ids that only await their check need no others to be taken. If no server answers it, the call
    // asks for one more: a refusal then says why, and a grant confirms them all.
    if (heldBack && record.cutOff && !(calls.line.isEmpty() && calls.warming.isEmpty())) {
      return coming > 0 ? 0 : 1;
    }
    if (!heldBack && calls.block() > 0) {
      return coming < calls.block() ? calls.block() : 0;
    }
    if (!inUse || cache.runs() >= Target.MOST_RUNS + minHeld) {
      return 0;
    }
    long lack = heldBack ? 0 : calls.lack(most);
    long least = lack + Math.max(minHeld, calls.warming.isEmpty() ? 0 : 1);
    // A supply that has never had ids asks only for what is needed now.
    boolean ahead = settings.prefetch() && !onlyForCalls && (cache.hasHadIds || least > 0);
    // A first call for one id fills the cache too, since the first refill is the slowest.
    long base = ahead ? Math.max(target.base(shape), lack == 1 ? 1 : 0) : 0;
    long have = cache.heldBeyond(now + staleFor()) + coming;
    return have * 4 < least * 4 + base * 3 ? least + base - have : 0;
  }

  /** For a call that needs a higher id than any held. Those will be dropped, so it is a target. */
  long wantedAbove(Shape shape, long now) {
    if (cache.isHeldBack(now) && !record.cutOff) {
      return 0;
    }
    return 1 + (settings.prefetch() ? minHeld + target.base(shape) : 0);
  }

  /** Its ids are lost, and its handles turn to the engine. */
  void end() {
    gone = true;
    cache.clear();
    cache.publish(false);
    record.setInUse(this, false);
    link.schedule.cancel(this);
  }
}
