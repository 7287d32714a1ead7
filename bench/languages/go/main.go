// The Go client's part of bench/clients.py, steered as client_parts/programs.py describes.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"sort"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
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

func gaps(next func() uint64, count, gapMs int) {
	for ; count > 0; count-- {
		if next(); count > 1 {
			time.Sleep(time.Duration(gapMs) * time.Millisecond)
		}
	}
}

func paced(next func() uint64, seconds, rate int) (returns []any) {
	for start := time.Now(); time.Since(start) < time.Duration(seconds)*time.Second; {
		time.Sleep(time.Duration(len(returns))*time.Second/time.Duration(rate) - time.Since(start))
		next()
		returns = append(returns, time.Since(start).Milliseconds())
	}
	return returns
}

var bare atomic.Uint64

func tail(next func() uint64, count int) []any {
	calls := [2]func() uint64{next, func() uint64 { return bare.Add(1) }}
	times := [2][]int{make([]int, count), make([]int, count)}
	origin := time.Now()
	for at := 0; at < 2*count; at++ {
		start := time.Since(origin)
		for start < time.Duration(at)*49999 {
			start = time.Since(origin)
		}
		calls[at%2]()
		times[at%2][at/2] = int(time.Since(origin) - start)
	}
	sort.Ints(times[0])
	sort.Ints(times[1])
	return []any{times[0][count*999/1000], times[1][count*999/1000]}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	client := must(snowgun.Open(os.Args[1:2], snowgun.Options{Stream: os.Args[2]}))
	ctx := context.Background()
	next := func() uint64 {
		id, err := client.Next(ctx)
		if err != nil {
			log.Fatal(err)
		}
		return id
	}
	words := bufio.NewScanner(os.Stdin)
	words.Split(bufio.ScanWords)
	number := func() int {
		words.Scan()
		return must(strconv.Atoi(words.Text()))
	}
	for peer := new(snowflake); words.Scan(); {
		switch words.Text() {
		case "speed":
			fmt.Println(nsEach(next))
		case "peer":
			fmt.Println(nsEach(peer.next))
		case "gaps":
			gaps(next, number(), number())
			fmt.Println(client.Statistics().Waits)
		case "paced":
			fmt.Println(paced(next, number(), number())...)
		case "streams":
			for at, count := 0, number(); at < count; at++ {
				must(client.Stream("s" + strconv.Itoa(at)).Next(ctx))
			}
			fmt.Println()
		case "thread":
			// The runtime counted the CPUs at its start, when the process was held to one.
			runtime.GOMAXPROCS(2)
			runtime.LockOSThread()
			fmt.Println(syscall.Gettid())
		case "tail":
			fmt.Println(tail(next, number())...)
		}
	}
}
