package kube

import (
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// RetryOnConflict is like client-go's, but returns the error of the last try. client-go's reports a try that was cancelled or
// timed out as the conflict before it, so a clean shutdown would look like a fault.
func RetryOnConflict(backoff wait.Backoff, try func() error) (last error) {
	_ = retry.RetryOnConflict(backoff, func() error {
		last = try()
		return last
	})
	return last
}
