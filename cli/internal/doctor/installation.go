package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/install"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
)

// compare reads a manifest, and the hub's copy of that object, into a type that has the fields of interest. have is nil
// if the hub lacks the object.
func compare[T any](ctx context.Context, hub client.Reader, shipped *unstructured.Unstructured) (want, have *T, err error) {
	stored := kube.Untyped(shipped.GroupVersionKind())
	if err := hub.Get(ctx, client.ObjectKeyFromObject(shipped), stored); err != nil {
		return nil, nil, client.IgnoreNotFound(err)
	}
	want, have = new(T), new(T)
	convert := runtime.DefaultUnstructuredConverter.FromUnstructured
	return want, have, errors.Join(convert(shipped.Object, want), convert(stored.Object, have))
}

func (e *examination) checkCRDs(ctx context.Context, check *Check) error {
	for _, manifest := range e.shipped {
		if !install.IsCRD(manifest) {
			continue
		}
		switch want, have, err := compare[apiextensionsv1.CustomResourceDefinition](ctx, e.hub, manifest); {
		case err != nil:
			return err
		case have == nil:
			check.add(Finding{Result: Broken, Reason: "CRDMissing", Problem: "missing", Mend: runInit}, manifest.GetName())
		case have.DeletionTimestamp != nil:
			check.add(Finding{
				Result: Broken, Reason: "CRDTerminating", Problem: "being deleted",
				Mend: "run `nave init` and apply your resources again, or finish with `nave uninstall`",
			}, have.Name)
		case !equality.Semantic.DeepEqual(want.Spec.Versions, have.Spec.Versions):
			check.add(Finding{
				Result: Warning, Reason: "CRDDiffers", Problem: "differs from the CRD that this command would install", Mend: runInit + ", using the nave binary of the hub's version",
			}, have.Name)
		}
	}
	return nil
}

// grant is what a role or a binding gives.
type grant struct {
	Rules    []rbacv1.PolicyRule `json:"rules"`
	RoleRef  rbacv1.RoleRef      `json:"roleRef"`
	Subjects []rbacv1.Subject    `json:"subjects"`
}

func (g grant) covers(want grant) bool {
	covered, _ := validation.Covers(g.Rules, want.Rules)
	return covered && g.RoleRef == want.RoleRef &&
		!slices.ContainsFunc(want.Subjects, func(subject rbacv1.Subject) bool { return !slices.Contains(g.Subjects, subject) })
}

// checkRights looks at the rest of what `nave init` installs.
func (e *examination) checkRights(ctx context.Context, check *Check) error {
	for _, manifest := range e.shipped {
		if install.IsCRD(manifest) {
			continue
		}
		switch want, have, err := compare[grant](ctx, e.hub, manifest); {
		case err != nil:
			return err
		case have == nil:
			check.add(Finding{Result: Broken, Reason: "ObjectMissing", Problem: "missing", Mend: runInit}, kube.Describe(manifest))
		case !have.covers(*want):
			check.add(Finding{Result: Broken, Reason: "RightsLacking", Problem: "grants less than nave needs", Mend: runInit}, kube.Describe(manifest))
		}
	}
	return nil
}

func (e *examination) checkMailboxes(_ context.Context, check *Check) error {
	clusters, err := e.clusters()
	if err != nil {
		return err
	}
	survey, err := e.mailboxes()
	if err != nil {
		return err
	}
	for _, cluster := range slices.Sorted(maps.Keys(survey.Stuck)) {
		// The mailbox of a cluster that has left does no harm until its name is used again.
		result := Warning
		if slices.ContainsFunc(clusters, func(member v1alpha1.SpokeCluster) bool { return member.Name == cluster }) {
			result = Broken
		}
		check.add(Finding{
			Result: result, Reason: "MailboxTerminating", Problem: "its mailbox is stuck in Terminating (" + text.Clip(survey.Stuck[cluster], 4*text.MaxMessage) + ")",
			Mend: "fix the cause that is named there, such as an APIService that is down; the cluster cannot join until its namespace is gone",
		}, cluster)
	}
	for _, cluster := range clusters {
		if damaged := survey.Damaged(cluster.Name); damaged != "" && survey.Stuck[cluster.Name] == "" {
			check.add(Finding{
				Result: Broken, Reason: "MailboxDamaged", Problem: fmt.Sprintf("the %s of its mailbox is missing, changed or being deleted", damaged),
				Mend: "a running hub repairs the mailbox; if the agent is then refused, " + joinAgain,
			}, cluster.Name)
		}
	}
	return nil
}
