// How fast a supply's ids go, and so how many to hold and how often to look at what is left.

package snowgun

import "time"

const (
	leastSnowflakeIDs, mostIDs = 64, 1 << 24
	shortestLook               = 200 * time.Microsecond
)

type demand struct {
	cushion time.Duration

	byRate, usedAtSample    uint64
	sampledAt, starvedSince instant

	usedAtLook       uint64
	lookedAt, lookAt instant
	interval         time.Duration
}

// base is at most half of the counter values that have been used, since an unused one is a gap.
func (d *demand) base(of *shape, c *cache) uint64 {
	if of.isSnowflake() {
		return most(d.byRate, leastSnowflakeIDs)
	}
	half := (c.used + 1) / 2
	return most(least(d.byRate, half-least(c.skipped, half)), least(c.used, 1))
}

// noteStarved keeps waiting out of the rate, which would otherwise be what the link could deliver.
func (d *demand) noteStarved(isStarved bool, now instant) {
	d.sampledAt += most(now-d.starvedSince, 0)
	if d.starvedSince = never; isStarved {
		d.starvedSince = now
	}
}

// sample raises the target at most eightfold, since a burst says little of the rate.
func (d *demand) sample(of *shape, used uint64, roundTrip time.Duration, now instant) {
	before, lately, elapsed := most(d.byRate, 1), used-d.usedAtSample, most(now-d.sampledAt, 1)
	if of.isSnowflake() {
		before = most(before, leastSnowflakeIDs)
	}
	if lately >= most(before/4, 1) || elapsed >= d.cushion/4 {
		wanted := float64(lately) * float64(d.cushion+roundTrip) / float64(elapsed)
		d.byRate = least(most(uint64(least(wanted, float64(before*8))), before/2), mostIDs)
		d.sampledAt, d.usedAtSample = now, used
	}
}

// look returns when to look next: callers do not say what they take.
func (d *demand) look(base, used uint64, now instant) instant {
	switch taken := used - d.usedAtLook; {
	case taken > 0:
		eighth := float64(now-d.lookedAt) * float64(base) / 8 / float64(taken)
		d.interval = most(time.Duration(least(eighth, float64(d.cushion/8))), shortestLook)
		d.lookAt = now + d.interval
	case now >= d.lookAt:
		d.interval = most(least(2*d.interval, d.cushion), shortestLook)
		// On a grid, so that all the quiet supplies share one wake-up.
		d.lookAt = (now/d.interval + 1) * d.interval
	default:
		return d.lookAt
	}
	d.usedAtLook, d.lookedAt = used, now
	return d.lookAt
}
