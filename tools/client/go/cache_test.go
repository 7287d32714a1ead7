package snowgun

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func trusted() *origin {
	o := new(origin)
	o.trustedUntil.Store(int64(never))
	return o
}

func cacheOf(runs ...Run) *cache {
	c, from := &cache{totals: new(Statistics)}, trusted()
	for _, run := range runs {
		c.add(run, false, from, never)
	}
	return c
}

func TestACallDropsOnlyTheIDsBeforeThoseThatItGets(t *testing.T) {
	for _, each := range []struct {
		wish   *call
		wanted string // the run, and then the ids held and skipped
	}{
		{&call{count: 9}, "{10 3 2} 6 0"},
		{&call{kind: forBlock, count: 3}, "{10 3 2} 6 0"},
		{&call{kind: forBlock, count: 6}, "{30 6 1} 0 3"},
		{&call{kind: forBlock, count: 7}, "{0 0 0} 9 0"},
		{&call{kind: forHigher, count: 1, after: 9}, "{10 1 2} 8 0"},
		{&call{kind: forHigher, count: 1, after: 13}, "{14 1 2} 6 2"},
		{&call{kind: forHigher, count: 1, after: 14}, "{30 1 1} 5 3"},
		{&call{kind: forHigher, count: 1, after: 34}, "{35 1 1} 0 8"},
		{&call{kind: forHigher, count: 1, after: 35}, "{0 0 0} 9 0"},
		{&call{kind: forHigher, count: 1, after: math.MaxUint64}, "{0 0 0} 9 0"},
	} {
		c := cacheOf(Run{10, 3, 2}, Run{30, 4, 1}, Run{34, 2, 1})
		run := c.take(each.wish, 0)
		expect(t, fmt.Sprint(run, c.held, c.skipped), each.wanted)
	}
}

func TestTurnsThatComeTooLateAddNothingToTheLargestGrant(t *testing.T) {
	c := cacheOf(Run{1, math.MaxUint32, 1})
	w := c.windows[0]
	expect(t, c.take(&call{kind: forBlock, count: math.MaxUint32}, 0).Count, "4294967295")
	w.state.Add(1000)
	expect(t, fmt.Sprint(w.size(), w.extend(Run{1 << 32, 1, 1})), "4294967295 false")
}

func TestEachRunStopsBeingFreshInItsOwnTime(t *testing.T) {
	c := cacheOf()
	c.add(Run{1, 5, 1}, false, trusted(), 100)
	c.add(Run{6, 7, 1}, false, trusted(), 200)
	expect(t, fmt.Sprint(c.fresh(30, 69)), "12 70ns")
	expect(t, fmt.Sprint(c.fresh(30, 70)), "7 170ns")
}

// give does what a reply does.
func give(client *Client, run Run, isCode bool, from *origin, expiry instant) {
	client.engine.do(func() {
		s := client.supply.Load()
		s.cache.add(run, isCode, from, expiry)
		s.usedAt = clock()
		s.wake()
	})
}

func TestNextNeedsNoLockWhileIDsAreHeld(t *testing.T) {
	client, from, taken := openOnSilence(t), trusted(), make(chan []uint64)
	for _, first := range []uint64{10, 20, 30, 40} {
		expiry := never
		if first == 20 {
			expiry = 0
		}
		give(client, Run{first, 2, 1}, false, from, expiry)
	}
	client.engine.mutex.Lock()
	defer client.engine.mutex.Unlock()
	go func() {
		ids := make([]uint64, 5)
		for at := range ids {
			ids[at], _ = client.Next(context.Background())
		}
		taken <- ids
	}()
	select {
	case ids := <-taken:
		expect(t, ids, "[10 11 30 31 40]") // 20 and 21 have expired
	case <-time.After(10 * time.Second):
		t.Fatal("it waits for the lock")
	}
}

func TestEveryIDIsGivenOnceWhileTheWindowsGrow(t *testing.T) {
	const callers, each = 4, 10_000
	for _, isCode := range []bool{false, true} {
		client, from := openOnSilence(t), trusted()
		seen := make([]atomic.Bool, callers*each)
		var group sync.WaitGroup
		for caller := 0; caller < callers; caller++ {
			group.Add(1)
			go func() {
				defer group.Done()
				ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
				defer cancel()
				for call := 0; call < each; call++ {
					if id, err := client.Next(ctx); err != nil || seen[id].Swap(true) {
						t.Error(id, err)
						return
					}
				}
			}()
		}
		for id := range seen {
			give(client, Run{uint64(id), 1, 1}, isCode, from, never)
		}
		group.Wait()
		expect(t, client.Statistics().IDs, fmt.Sprint(len(seen)))
	}
}

func TestTheRateLeavesOutWaitingAndTheBaseCoversTheRoundTrip(t *testing.T) {
	d, of := demand{cushion: time.Second / 4, byRate: 400, starvedSince: never}, &shape{kind: counter}
	d.noteStarved(true, time.Second/2)
	d.noteStarved(false, 9*time.Second+time.Second/2)
	d.sample(of, 900, time.Second/4, 10*time.Second)
	for used, base := range map[uint64]string{0: "0", 1: "1", 3: "2", 898: "449", 2000: "450"} {
		expect(t, d.base(of, &cache{used: used}), base)
	}
}

func TestLooksFollowTheRateAndSlowDownWhileNothingIsTaken(t *testing.T) {
	d, now, used := demand{cushion: 8 * time.Millisecond}, time.Millisecond, uint64(0)
	var intervals []time.Duration
	for _, taken := range []uint64{200, 10_000, 1, 0, 0, 0, 0} {
		used += taken
		now = d.look(800, used, now)
		intervals = append(intervals, d.interval)
	}
	expect(t, intervals, "[500µs 200µs 1ms 2ms 4ms 8ms 8ms]")
}
