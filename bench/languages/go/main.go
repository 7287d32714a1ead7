// The Go client's part of bench/clients.py.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"time"

	"snowgun"
)

// A snowflake is the usual mutex and clock. It borrows from the next millisecond where a real one
// would wait for it, so that its time is its cost, and not the 244 ns that 4,096 ids a tick allow.
type snowflake struct {
	mutex sync.Mutex
	last  uint64
}

func (s *snowflake) next() uint64 {
	s.mutex.Lock()
	s.last++
	if first := uint64(time.Now().UnixMilli()) << 22; first > s.last {
		s.last = first
	}
	id := s.last
	s.mutex.Unlock()
	return id
}

func nsEach(next func() uint64) float64 {
	start, count := time.Now(), 0
	for ; time.Since(start) < 500*time.Millisecond; count += 10000 {
		for at := 0; at < 10000; at++ {
			next()
		}
	}
	return float64(time.Since(start)) / float64(count)
}

func main() {
	client, err := snowgun.Open(os.Args[1:2], snowgun.Options{Stream: os.Args[2]})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	next := func() uint64 {
		id, err := client.Next(ctx)
		if err != nil {
			log.Fatal(err)
		}
		return id
	}
	count, _ := strconv.Atoi(os.Args[3])
	gapMs, _ := strconv.Atoi(os.Args[4])
	for peer := new(snowflake); count > 0; count-- {
		if gapMs == 0 {
			fmt.Println(nsEach(next), nsEach(peer.next))
		} else if next(); count > 1 {
			time.Sleep(time.Duration(gapMs) * time.Millisecond)
		}
	}
	fmt.Println(client.Statistics().Waits)
}
