package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
)

const (
	// neighbourTenant is the one whose changes are timed.
	neighbourTenant = "quiet"
	largeBundles    = 32
	largeBytes      = 4 << 20
	// idleTimes is how often a change is timed with nothing else going on.
	idleTimes = 7
)

// fairness times one tenant's changes while another keeps the fleet busy.
func fairness(ctx context.Context, set settings) error {
	return onStage(ctx, set, bareFleet, func(ctx context.Context, s *stage) error {
		if err := s.drive(ctx); err != nil {
			return err
		}
		heading("Another tenant's change, until Ready")
		large := kind{name: bundle.name, of: largeBundle, part: largePart}
		for i, trial := range []struct {
			what         string
			change, load kind
			count        int
		}{
			{fmt.Sprintf("An App, during a burst of %d", set.workloads), app, app, set.workloads},
			{fmt.Sprintf("An App, behind %d Bundles of %d MiB", largeBundles, largeBytes/mebibyte), app, large, largeBundles},
			{"Such a Bundle, behind as many", large, large, largeBundles},
		} {
			idle, err := oneByOne(idleTimes, s.single(ctx, creation, trial.change, neighbourTenant, fmt.Sprint("idle-", i)))
			if err != nil {
				return err
			}
			progress("%s", trial.what)
			load := func() (time.Duration, error) {
				return s.burst(ctx, creation, trial.load, tenant, fmt.Sprint("load-", i), trial.count)
			}
			busy, took, err := s.beside(ctx, load, s.single(ctx, creation, trial.change, neighbourTenant, fmt.Sprint("beside-", i)))
			if err != nil {
				return err
			}
			usual := quantile(idle, 0.5)
			row(trial.what, "3 ×", "%s at the median, %.1f × its idle time of %s; %s at worst; the load lasts %s",
				rounded(quantile(busy, 0.5)), float64(quantile(busy, 0.5))/float64(usual), rounded(usual), rounded(quantile(busy, 1)), rounded(took))
		}
		return nil
	})
}

// largeBundle takes its manifests from the part of its own name.
func largeBundle(metadata metav1.ObjectMeta, placement v1alpha1.Placement) client.Object {
	made := bundleOf(metadata, placement)
	made.Spec.ManifestsFrom = []v1alpha1.PartReference{{Kind: "ConfigMap", Name: metadata.Name}}
	return made
}

// largePart holds ConfigMaps of 256 KiB, whose lines differ about as much as those of a dashboard do.
func largePart(metadata metav1.ObjectMeta) *corev1.ConfigMap {
	var stream []byte
	for i := 0; len(stream) < largeBytes; i++ {
		var file strings.Builder
		for file.Len() < 256<<10 {
			fmt.Fprintf(&file, "panel %.6s shows the rate of requests by their status, over the last five minutes\n", rand.Text())
		}
		stream = append(stream, text.JSON(&corev1.ConfigMap{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: named(metadata.Namespace, metadata.Name, i),
			Data: map[string]string{"file": file.String()},
		})...)
	}
	return &corev1.ConfigMap{ObjectMeta: metadata, BinaryData: map[string][]byte{"all.json.gz": assignment.Compress(stream)}}
}
