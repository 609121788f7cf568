// Package config embeds the manifests that ship with nave.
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
