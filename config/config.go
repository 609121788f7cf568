// Package config embeds the manifests that ship with nave. Its folder is also the Helm chart.
package config

import "embed"

// CRDs holds the generated CustomResourceDefinitions, under crd/.
//
//go:embed crd/*.yaml
var CRDs embed.FS

// Samples holds the sample resources, under samples/.
//
//go:embed samples/*.yaml
var Samples embed.FS

// Install holds what `nave init` and `nave join` apply: hub/ on the hub, spoke/ on each spoke, and the namespaces of system/.
//
//go:embed system/*.yaml hub/*.yaml spoke/*.yaml
var Install embed.FS
