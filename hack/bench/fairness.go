package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/pace"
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
			idle, err := s.oneByOne(ctx, creation, trial.change, neighbourTenant, fmt.Sprint("idle-", i), idleTimes)
			if err != nil {
				return err
			}
			progress("%s", trial.what)
			busy, took, err := s.beside(ctx, trial.change, trial.load, i, trial.count)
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

// beside times one change after another, for as long as a burst of the other tenant lasts.
func (s *stage) beside(ctx context.Context, change, load kind, trial, count int) (times []time.Duration, took time.Duration, _ error) {
	over := make(chan error, 1)
	s.background.Go(func() {
		var err error
		took, err = s.burst(ctx, creation, load, tenant, fmt.Sprint("load-", trial), count)
		over <- err
	})
	for pace.Sleep(ctx, time.Second/2) && (len(over) == 0 || len(times) == 0) {
		single, err := s.burst(ctx, creation, change, neighbourTenant, fmt.Sprint("beside-", trial, "-", len(times)), 1)
		if err != nil {
			return nil, 0, errors.Join(err, <-over)
		}
		times = append(times, single)
	}
	err := <-over
	return times, took, errors.Join(err, ctx.Err())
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
