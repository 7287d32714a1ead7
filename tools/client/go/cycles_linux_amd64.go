package snowgun

import "os"

// The processor's counter is trusted only where the kernel keeps time by it.
var hasCycles = func() bool {
	source, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	return string(source) == "tsc\n"
}()

func readCycles() uint64
