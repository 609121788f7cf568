package assignment

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
)

// UnitWorkers is a pool's one unit. Its share's Replicas are minIdle, and its MaxReplicas maxWorkers.
const UnitWorkers = "workers"

// Pool is the payload of a WorkerPool. Its objects are copies of the ConfigMaps and Secrets that its pods name, and
// one PodTemplate, which is never applied.
type Pool struct {
	// Content is the hash of the template.
	Content string `json:"content"`
	// Expects lists ConfigMaps and Secrets that the workers need and the hub has never had.
	Expects []Ref `json:"expects,omitempty"`
	// MinIdle and MaxWorkers stand in for the share's, where an override sets them.
	MinIdle    *int32 `json:"minIdle,omitempty"`
	MaxWorkers *int32 `json:"maxWorkers,omitempty"`
}

// PoolDetail is what a spoke reports of a pool.
type PoolDetail struct {
	v1alpha1.WorkerCounts `json:",inline"`
	MaxWorkers            int32 `json:"maxWorkers"`
}

// Session is the payload of a Session. Its one object, if it has files, is a Secret that is never applied, with each
// file's content under the file's index.
type Session struct {
	// UID tells the Session from an earlier one of its name, whose used worker it must not inherit.
	UID  types.UID `json:"uid"`
	Pool string    `json:"pool"`
	// Created is the Session's place in the queue.
	Created        metav1.Time         `json:"created"`
	Command        []string            `json:"command,omitempty"`
	Env            []v1alpha1.Variable `json:"env,omitempty"`
	Files          []string            `json:"files,omitempty"`
	TTL            metav1.Duration     `json:"ttl"`
	PendingTimeout metav1.Duration     `json:"pendingTimeout"`
	Once           bool                `json:"once,omitempty"`
	ReplaceWorker  bool                `json:"replaceWorker,omitempty"`
}

// Why a Session has ended, where the hub and the spoke may each be the one to say so.
const (
	ReasonExpired        = "Expired"
	ReasonPendingTimeout = "PendingTimeout"
	ReasonWorkerLost     = "WorkerLost"
)
