//go:build !race && linux

package child

const limitsMemory = true
