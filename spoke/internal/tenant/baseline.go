package tenant

import (
	"context"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/auth/rbac/validation"
	podsecurity "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	// templates says where each of Kubernetes' own resources keeps the metadata and the spec of its pods.
	templates = map[schema.GroupResource][]string{
		{Resource: "pods"}:                        {},
		{Resource: "replicationcontrollers"}:      {"spec", "template"},
		{Group: "apps", Resource: "daemonsets"}:   {"spec", "template"},
		{Group: "apps", Resource: "deployments"}:  {"spec", "template"},
		{Group: "apps", Resource: "replicasets"}:  {"spec", "template"},
		{Group: "apps", Resource: "statefulsets"}: {"spec", "template"},
		{Group: "batch", Resource: "jobs"}:        {"spec", "template"},
		{Group: "batch", Resource: "cronjobs"}:    {"spec", "jobTemplate", "spec", "template"},
	}
	roles        = rbacv1.Resource("roles")
	roleBindings = rbacv1.Resource("rolebindings")

	// Kubernetes' own checks are valid.
	evaluator, _ = policy.NewEvaluator(policy.DefaultChecks(), nil)
)

// baseline enforces the Pod Security level baseline on a tenant, in a namespace whose owner has set no level. nave adds no Pod
// Security label to such a namespace, because that would also restrict the other pods in it.
type baseline struct {
	Tenants
	namespace string
}

// applies reports whether the namespace has no level of its own.
func (b baseline) applies(ctx context.Context) (bool, error) {
	var namespace corev1.Namespace
	if err := b.get(ctx, client.ObjectKey{Name: b.namespace}, &namespace); err != nil {
		return false, err
	}
	return namespace.Labels[podsecurity.EnforceLevelLabel] == "", nil
}

func concerns(resource schema.GroupResource) bool {
	_, makesPods := templates[resource]
	return makesPods || resource == roles || resource == roleBindings
}

// check judges an object whose resource passes concerns.
func (b baseline) check(ctx context.Context, resource schema.GroupResource, object *unstructured.Unstructured) error {
	if path, makesPods := templates[resource]; makesPods {
		template, err := templateAt(object, path)
		if err != nil {
			return apierrors.NewBadRequest("a value in its pod template has the wrong type, such as a number in place of text")
		}
		return b.checkPod(&template.ObjectMeta, &template.Spec)
	}
	rules, err := b.granted(ctx, resource, object)
	if err == nil && writesPods(rules) {
		return refuse("it grants the right to write pods, which could then violate PodSecurity \"baseline:latest\"")
	}
	return err
}

func templateAt(object *unstructured.Unstructured, path []string) (template corev1.PodTemplateSpec, err error) {
	fields, _, err := unstructured.NestedMap(object.Object, path...)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &template)
	}
	return template, err
}

func evaluate(level podsecurity.Level, metadata *metav1.ObjectMeta, spec *corev1.PodSpec) policy.AggregateCheckResult {
	latest := podsecurity.LevelVersion{Level: level, Version: podsecurity.LatestVersion()}
	return policy.AggregateCheckResults(evaluator.EvaluatePod(latest, metadata, spec))
}

func (b baseline) checkPod(metadata *metav1.ObjectMeta, spec *corev1.PodSpec) error {
	if result := evaluate(podsecurity.LevelBaseline, metadata, spec); !result.Allowed {
		// The details would quote the object, which may be confidential.
		return refuse(`violates PodSecurity "baseline:latest": ` + result.ForbiddenReason())
	}
	return nil
}

// granted returns the rules of a Role, or of the role that a RoleBinding refers to.
func (b baseline) granted(ctx context.Context, resource schema.GroupResource, object *unstructured.Unstructured) ([]rbacv1.PolicyRule, error) {
	if resource == roleBindings {
		kind, _, _ := unstructured.NestedString(object.Object, "roleRef", "kind")
		name, _, _ := unstructured.NestedString(object.Object, "roleRef", "name")
		object = &unstructured.Unstructured{}
		object.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind(kind))
		if err := b.Reader.Get(ctx, client.ObjectKey{Namespace: b.namespace, Name: name}, object); err != nil {
			return nil, err
		}
	}
	var role rbacv1.Role
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role)
	return role.Rules, err
}

// writesPods reports whether whoever has the rules could create a pod that nave does not check.
func writesPods(rules []rbacv1.PolicyRule) bool {
	rules = slices.Clone(rules)
	for i := range rules {
		// The right to change even one named workload is enough.
		rules[i].ResourceNames = nil
	}
	allows := func(group, resource string) bool {
		return slices.ContainsFunc([]string{"create", "update", "patch"}, func(verb string) bool {
			covered, _ := validation.Covers(rules, []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: []string{resource}, Verbs: []string{verb}}})
			return covered
		})
	}
	for resource := range templates {
		if allows(resource.Group, resource.Resource) {
			return true
		}
	}
	return allows("", "pods/ephemeralcontainers")
}

// refuse answers as an API server does, so that the refusal gets the same advice.
func refuse(cause string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden,
		Message: cause + "; nave enforces that level in a namespace that has no Pod Security label",
	}}
}
