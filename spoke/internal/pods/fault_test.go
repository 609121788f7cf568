package pods

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestAFaultIsWordedTheSameWhileItsCauseLasts(t *testing.T) {
	const crashed = "lastState: {terminated: {exitCode: 137, reason: OOMKilled, message: secret output}}"
	pull := &Fault{Reason: "ImagePullBackOff", Message: "container main cannot pull the image web:1: not found"}
	crash := &Fault{Reason: reasonCrashLoop, Message: "container main exited with code 137 (OOMKilled)"}
	for status, want := range map[string]*Fault{
		"state: {waiting: {reason: ContainerCreating}}":                                                      nil,
		"state: {running: {}}":                                                                               nil,
		"state: {waiting: {reason: ErrImagePull, message: not found}}":                                       pull,
		"state: {waiting: {reason: ImagePullBackOff, message: 'Back-off pulling: ErrImagePull: not found'}}": pull,
		"state: {waiting: {reason: CrashLoopBackOff, message: back-off 20s}}, " + crashed:                    crash,
		"state: {running: {}}, " + crashed:                                                                   crash,
		"state: {terminated: {exitCode: 137, reason: OOMKilled}}":                                            crash,
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte("status: {containerStatuses: [{name: main, image: 'web:1', "+status+"}]}"), &pod); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, faultOf(&pod)); diff != "" {
			t.Errorf("%s: %s", status, diff)
		}
	}
}
