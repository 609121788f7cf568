package tenant

import (
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podsecurity "k8s.io/pod-security-admission/api"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

const baselineLevel, restrictedLevel = podsecurity.LevelBaseline, podsecurity.LevelRestricted

func TestOnlyAPodThatCameToPodSecurityTellsOfTheDefault(t *testing.T) {
	plain := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{}}}}
	hardened := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{SecurityContext: &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), RunAsNonRoot: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}}}}}
	for why, c := range map[string]struct {
		pod  *corev1.Pod
		err  error
		want trial
	}{
		"admitted as it was":     {plain, nil, admitted},
		"hardened by a webhook":  {hardened, nil, unclear},
		"a default of a version": {nil, errors.New(`forbidden: violates PodSecurity "restricted:v1.30": runAsNonRoot != true`), refusedAsRestricted},
		"an injected container":  {nil, errors.New(`forbidden: violates PodSecurity "baseline:latest": non-default capabilities`), unclear},
		"a webhook's refusal":    {nil, errors.New(`admission webhook "images.example" denied the request`), refusedByPolicy},
		"Kyverno's refusal":      {nil, errors.New(`admission webhook "kyverno" denied the request: It violates PodSecurity "restricted:latest"`), refusedByPolicy},
		"a webhook that is down": {nil, errors.New(`failed calling webhook "inject.example"`), unclear},
		"a quota":                {nil, errors.New(`forbidden: failed quota: all: must specify cpu`), refusedByPolicy},
		"a LimitRange":           {nil, errors.New(`forbidden: minimum cpu usage per Pod is 1`), unclear},
	} {
		if got := trialOf(c.pod, c.err); got != c.want {
			t.Errorf("%s: got %d, want %d", why, got, c.want)
		}
	}
}

func TestTheDefaultIsTriedOnlyWhereItHolds(t *testing.T) {
	made := func(name string, second int64) corev1.Namespace {
		return corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(second, 0)}}
	}
	going := made("going", 9)
	going.DeletionTimestamp = &metav1.Time{Time: time.Unix(10, 0)}
	got := unlabelled([]corev1.Namespace{made("kube-system", 1), going, *newNamespace("shop", baselineLevel), made("default", 1), made("team", 5)})
	if want := []string{"default", "team", "kube-system"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyALevelThatNaveGaveIsRaised(t *testing.T) {
	opened, stripped := newNamespace("shop", baselineLevel), newNamespace("shop", baselineLevel)
	opened.Annotations, stripped.Labels = nil, map[string]string{v1alpha1.LabelTenant: "true"}
	for why, c := range map[string]struct {
		namespace *corev1.Namespace
		level     podsecurity.Level
		want      bool
	}{
		"lowered by nave":           {newNamespace("shop", baselineLevel), restrictedLevel, true},
		"at its level":              {newNamespace("shop", baselineLevel), baselineLevel, false},
		"above its level":           {newNamespace("shop", restrictedLevel), baselineLevel, false},
		"made with no answer":       {newNamespace("shop", unknownLevel), baselineLevel, true},
		"still with no answer":      {newNamespace("shop", unknownLevel), unknownLevel, false},
		"widened by the owner":      {newNamespace("shop", podsecurity.LevelPrivileged), restrictedLevel, false},
		"made by the owner":         {opened, restrictedLevel, false},
		"whose label the owner cut": {stripped, restrictedLevel, false},
	} {
		if got := below(c.namespace, c.level); got != c.want {
			t.Errorf("%s: got %t", why, got)
		}
	}
}

func TestAStepThatHasNotStartedCountsAgainstALevel(t *testing.T) {
	run := assignment.Content{Spec: []byte(`{"steps":[{"name":"pooled"},{"name":"later","template":{"spec":{"containers":[{"name":"main"}]}}}]}`)}
	if payloadViolates(assignment.KindWorkflowRun, run, baselineLevel) || !payloadViolates(assignment.KindWorkflowRun, run, restrictedLevel) {
		t.Error("want a plain step to meet baseline, and not restricted")
	}
}
