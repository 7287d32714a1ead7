//go:build !(linux && amd64)

package snowgun

const hasCycles = false

func readCycles() uint64 { return 0 }
