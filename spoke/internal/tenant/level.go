package tenant

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	podsecurity "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/names"
)

// unknownLevel means that the cluster's default level could not be found out.
const unknownLevel podsecurity.Level = ""

const (
	// maxTrials bounds the namespaces in which the default level is tried out, and trialPatience the time for all of them.
	maxTrials     = 8
	trialPatience = 15 * time.Second
)

// trial is what became of the dry run of a pod that meets baseline and violates restricted.
type trial int

const (
	// unclear is a pod that failed before it came to Pod Security, or that was mutated until it met restricted.
	unclear trial = iota
	admitted
	refusedAsRestricted
	// refusedByPolicy is the refusal of a quota, an admission policy or a webhook.
	refusedByPolicy
)

// level returns the Pod Security level for a tenant's namespace: baseline, or the cluster's default if that is stricter, since a
// label replaces the default. No API shows the default, so level finds it by dry runs in namespaces that have no label.
func (t Tenants) level(ctx context.Context) podsecurity.Level {
	ctx, cancel := context.WithTimeout(ctx, trialPatience)
	defer cancel()
	var namespaces corev1.NamespaceList
	if t.Client.List(ctx, &namespaces, client.UnsafeDisableDeepCopy) != nil {
		return unknownLevel
	}
	core := t.coreFor("")
	for _, name := range unlabelled(namespaces.Items) {
		switch tryPod(ctx, core, name) {
		case refusedAsRestricted:
			return podsecurity.LevelRestricted
		case admitted:
			if heeded(ctx, core, name) {
				return podsecurity.LevelBaseline
			}
		case refusedByPolicy:
			// A mutating webhook refuses before Pod Security is asked. If the refusal came from one, the pod would get the same
			// refusal in nave's own restricted namespace.
			if tryPod(ctx, core, names.SystemNamespace) == refusedAsRestricted && heeded(ctx, core, name) {
				return podsecurity.LevelBaseline
			}
		case unclear:
		}
	}
	return unknownLevel
}

// unlabelled returns the namespaces to try. After default the newest come first, since exemptions are mostly for those
// that came with the cluster.
func unlabelled(namespaces []corev1.Namespace) (found []string) {
	rank := func(namespace corev1.Namespace) int {
		if namespace.Name == metav1.NamespaceDefault {
			return 0
		}
		return 1
	}
	for _, namespace := range slices.SortedFunc(slices.Values(namespaces), func(a, b corev1.Namespace) int {
		return cmp.Or(rank(a)-rank(b), b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}) {
		if namespace.Labels[podsecurity.EnforceLevelLabel] == "" && namespace.DeletionTimestamp == nil && len(found) < maxTrials {
			found = append(found, namespace.Name)
		}
	}
	return found
}

func tryPod(ctx context.Context, core corev1client.CoreV1Interface, namespace string) trial {
	// The API server would wait for a missing ServiceAccount for over a second, and then refuse the pod.
	if _, err := core.ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{}); err != nil {
		return unclear
	}
	return trialOf(core.Pods(namespace).Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "nave-pod-security-trial-"},
		Spec: corev1.PodSpec{AutomountServiceAccountToken: new(false), Containers: []corev1.Container{{
			Name: "trial", Image: "nave.invalid/trial:0", SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(true)},
		}}},
	}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))
}

func trialOf(pod *corev1.Pod, err error) trial {
	switch {
	case err == nil && !evaluate(podsecurity.LevelRestricted, &pod.ObjectMeta, &pod.Spec).Allowed:
		return admitted
	case err == nil:
		return unclear
	case byPolicy(err):
		// Kyverno refuses in Pod Security's words, but has exceptions that a namespace's label would not have.
		return refusedByPolicy
	case strings.Contains(err.Error(), `violates PodSecurity "restricted:`):
		return refusedAsRestricted
	}
	return unclear
}

func byPolicy(err error) bool {
	return slices.ContainsFunc([]string{"admission webhook", "ValidatingAdmissionPolicy", "failed quota", "exceeded quota"}, func(words string) bool {
		return strings.Contains(err.Error(), words)
	})
}

// heeded reports whether a namespace is known not to be exempt from Pod Security. The API server warns when an exempt namespace
// gets a level that differs from the default, and baseline at v1.0 always differs.
func heeded(ctx context.Context, core corev1client.CoreV1Interface, namespace string) bool {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:"baseline",%q:"v1.0"}}}`, podsecurity.EnforceLevelLabel, podsecurity.EnforceVersionLabel)
	result := core.RESTClient().Patch(types.MergePatchType).Resource("namespaces").Name(namespace).Param("dryRun", metav1.DryRunAll).Body(patch).Do(ctx)
	exempt := slices.ContainsFunc(result.Warnings(), func(warning utilnet.WarningHeader) bool {
		return strings.Contains(warning.Text, "exempt from Pod Security")
	})
	return !exempt && (result.Error() == nil || byPolicy(result.Error()))
}
