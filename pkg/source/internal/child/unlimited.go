//go:build race || !linux

package child

// limitsMemory is false where the kernel has no such limit, and under the race detector, which maps far more than any limit allows.
const limitsMemory = false
