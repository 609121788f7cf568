package kube

import (
	"fmt"
	"regexp"
	"strings"

	podsecurity "k8s.io/pod-security-admission/api"

	"nave.dev/nave/pkg/text"
)

var (
	violation = regexp.MustCompile(`violates? PodSecurity "(?:baseline|restricted):[\w.]+"`)

	// beyondBaseline finds the violations of restricted that are also violations of baseline.
	beyondBaseline = regexp.MustCompile(`PodSecurity "baseline:|host namespaces \(|privileged \(|hostPort \(|"hostPath"|hostProcess \(|` +
		`lifecycle host \(|procMount \(|seLinuxOptions \(|forbidden (?:sysctls|AppArmor)|must not include "|"Unconfined"`)
)

// podSecurityViolation returns the words that name the violated level, or "" for another refusal. Kyverno refuses in the same
// words, but does not heed a namespace's label.
func podSecurityViolation(words string) string {
	if strings.Contains(words, "admission webhook") {
		return ""
	}
	return strings.Replace(violation.FindString(words), "violate ", "violates ", 1)
}

// WithPodSecurityAdvice adds what to do to the words of a refusal by Pod Security, and returns any other as it is.
func WithPodSecurityAdvice(words, namespace string) string {
	if podSecurityViolation(words) == "" {
		return words
	}
	level := podsecurity.LevelBaseline
	if beyondBaseline.MatchString(words) {
		level = podsecurity.LevelPrivileged
	}
	// A status is clipped at its end, and puts the names of the cluster and the object first.
	return fmt.Sprintf("%s; change the manifest to meet that level, or ask the cluster's owner to run `kubectl label namespace %s %s=%s --overwrite`",
		text.Clip(words, text.MaxMessage/2), namespace, podsecurity.EnforceLevelLabel, level)
}
