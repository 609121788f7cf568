package work_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
)

// sightings are all that a watch has seen of a pool's workers.
type sightings struct {
	sessionOf  map[string]string
	alive      map[string]bool
	mostAlive  int
	violations []error
}

func (l *sightings) see(event watch.Event) {
	pod, is := event.Object.(*corev1.Pod)
	if !is {
		return
	}
	l.alive[pod.Name] = true
	if event.Type == watch.Deleted {
		delete(l.alive, pod.Name)
	}
	l.mostAlive = max(l.mostAlive, len(l.alive))
	session := pod.Labels[v1alpha1.LabelSession]
	if before := l.sessionOf[pod.Name]; before != "" && before != session {
		l.violations = append(l.violations, fmt.Errorf("%s went from %s to %q", pod.Name, before, session))
	}
	l.sessionOf[pod.Name] = session
}

func TestNoKillOfTheAgentSharesOrLeaksAWorker(t *testing.T) {
	const maxWorkers = 8
	sessions := 200
	if testing.Short() {
		sessions = 60
	}
	s := warm(t, 2, maxWorkers)
	spoke := s.On(eu)
	pods, err := spoke.Client().Watch(t.Context(), &corev1.PodList{}, client.InNamespace(s.Namespace), workers)
	rig.Must(t, err)
	seen := sightings{sessionOf: map[string]string{}, alive: map[string]bool{}}
	var watching sync.WaitGroup
	watching.Go(func() {
		for event := range pods.ResultChan() {
			seen.see(event)
		}
	})
	for i := range sessions {
		rig.Must(t, s.Client().Create(t.Context(), &v1alpha1.Session{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: fmt.Sprint("debug", i)},
			Spec:       v1alpha1.SessionSpec{PoolName: "shells", TTL: &metav1.Duration{Duration: time.Second}, PendingTimeout: &metav1.Duration{Duration: time.Hour}},
		}))
	}

	// Each life of the agent lasts for some more Sessions, so that it dies in the thick of claims and expiries.
	var all v1alpha1.SessionList
	random, kills := rand.New(rand.NewPCG(7, 7)), 0
	for goal := 0; goal < sessions; kills++ {
		goal = min(goal+5+random.IntN(25), sessions)
		rig.Eventually(t, func() error {
			rig.Must(t, s.Client().List(context.WithoutCancel(t.Context()), &all, client.InNamespace(s.Namespace)))
			ended := 0
			for _, session := range all.Items {
				if session.Status.Phase.Ended() {
					ended++
				}
			}
			return rig.Expect(ended >= goal, "%d Sessions have ended, of %d", ended, goal)
		})
		s.Stop(eu)()
	}
	s.AwaitWorkers("shells", counts{Idle: 2})
	rig.Eventually(t, func() error { return rig.Equal([]int{2, 2}, []int{len(spoke.Pods(workers)), len(unclaimed(spoke))}) })
	pods.Stop()
	watching.Wait()

	for _, session := range all.Items {
		rig.Must(t, rig.Equal(v1alpha1.SessionExpired, session.Status.Phase), rig.Equal(session.Name, seen.sessionOf[session.Status.Pod]))
	}
	t.Logf("%d kills, %d workers, at most %d at once", kills, len(seen.sessionOf), seen.mostAlive)
	rig.Must(t, append(seen.violations, rig.Expect(seen.mostAlive <= maxWorkers, "there were %d workers at once", seen.mostAlive))...)
}
