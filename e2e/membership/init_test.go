package membership_test

import (
	"context"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/e2e/internal/rig"
)

func TestInitAndJoinDeployRestrictedPodsAndKeepAnOperatorsChanges(t *testing.T) {
	t.Parallel()
	hubDeployment := func() *appsv1.Deployment { return &appsv1.Deployment{ObjectMeta: named(system, "nave-hub")} }
	t.Cleanup(func() { rig.Must(t, hub.Delete(context.WithoutCancel(t.Context()), hubDeployment())) })

	// The namespace enforces the restricted standard, so the server warns of a template that falls short of it.
	if result := nave(t, "init", "--image", "registry.example/nave:1"); result.stderr != "" {
		t.Errorf("init warns: %s", result.stderr)
	}
	rig.Must(t, hub.Patch(t.Context(), hubDeployment(), merge(`{"spec":{"replicas":2}}`)))
	before := get(t, hub, hubDeployment())
	nave(t, "init")
	if after := get(t, hub, hubDeployment()); after.Generation != before.Generation {
		t.Errorf("a second init changed the Deployment from %+v to %+v", before.Spec, after.Spec)
	}

	s, name := takeSpoke(t), newName(t)
	if result := nave(t, "join", name, "--spoke-kubeconfig", s.kubeconfig, "--hub-url", "https://kubernetes.default.svc"); result.stderr != "" {
		t.Errorf("join warns: %s", result.stderr)
	}
	agent := get(t, s, &appsv1.Deployment{ObjectMeta: named(system, "nave-spoke")})
	if image := agent.Spec.Template.Spec.Containers[0].Image; image != "registry.example/nave:1" {
		t.Errorf("the agent's image is %s, not the hub's", image)
	}
	rig.Must(t, s.Patch(t.Context(), agent, merge(`{"spec":{"replicas":2}}`)))
	nave(t, "join", name, "--spoke-kubeconfig", s.kubeconfig, "--hub-url", "https://kubernetes.default.svc")
	rig.Eventually(t, func() error {
		return rig.Expect(get(t, s, agent).Status.ReadyReplicas == 2, "the agent's two pods are not admitted: %+v", agent.Status)
	})
	if url := s.secret(t, "nave-enrolment", "hub-url"); url != "https://kubernetes.default.svc" {
		t.Errorf("the agent would dial %s", url)
	}

	nave(t, "leave", name, "--spoke-kubeconfig", s.kubeconfig)
	rig.Must(t, gone(t, s, agent), gone(t, s, &rbacv1.ClusterRoleBinding{ObjectMeta: named("", "nave-spoke")}),
		gone(t, s, &corev1.Secret{ObjectMeta: named(system, "nave-enrolment")}))
}

func TestKubernetesRolesCoverAppsButNotTheirStatusNorTheFleet(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"view", "edit", "admin"} {
		rig.Must(t, client.IgnoreAlreadyExists(hub.Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: named("default", role),
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: "User", Name: role}},
		})))
	}
	for _, c := range []struct {
		user, verb, resource string
		allowed              bool
	}{
		{"view", "list", "apps", true},
		{"view", "watch", "bundles", true},
		{"edit", "create", "apps", true},
		{"admin", "delete", "bundles", true},
		{"view", "patch", "apps", false},
		{"admin", "patch", "apps/status", false},
		{"admin", "create", "assignments", false},
		{"admin", "create", "clusterbundles", false},
	} {
		resource, subresource, _ := strings.Cut(c.resource, "/")
		rig.Eventually(t, func() error {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: c.user,
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: "default", Verb: c.verb, Group: "nave.dev", Resource: resource, Subresource: subresource,
				},
			}}
			rig.Must(t, hub.Create(t.Context(), review))
			return rig.Expect(review.Status.Allowed == c.allowed, "want %+v", c)
		})
	}
}
